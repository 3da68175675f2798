/* What a recording left out on purpose, and what it cost. */
#pragma once

#include "cli/input.h"

/* A few lines under a report, whose self times add up to `time`. */
void omissions_print_notes(const struct input *input, uint64_t time);
/* The members "probe_ns", "compensated", "dropped_functions", "pauses" and "windows" of a JSON
 * object. */
void omissions_print_json(const struct input *input);
/* Lines for the summary of `fluoro info`, and its sections. */
void omissions_print_summary(const struct trace *trace);
void omissions_print_history(const struct trace *trace);
