/* Prints what a recording left out on purpose: dropped functions, pauses, and calls that were too
 * short or too deep. It also lists the windows of a flight recorder, and the cost of tracing. */
#pragma once

#include "cli/input.h"

/* A few lines under a report, whose self times add up to `time`. */
void gaps_print_notes(const struct reader *reader, uint64_t time);
/* The members "probe_ns", "compensated", "dropped_functions", "pauses" and "windows" of a JSON
 * object. */
void gaps_print_json(struct json *json, const struct reader *reader);
/* For `fluoro info`: lines in its summary, and the sections that list gaps and windows. */
void gaps_print_summary(const struct trace *trace);
void gaps_print_history(const struct trace *trace);
