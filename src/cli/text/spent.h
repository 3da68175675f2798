/* Prints thread states and samples (analysis/spent.h), for the commands that show them. */
#pragma once

#include "analysis/spent.h"
#include "cli/text/print.h"

/* The members "cpu_ns", "blocked_ns", "preempted_ns" and "unknown_ns" of an object. `times` is NULL
 * if the trace has no activity. */
void spent_print_json(struct json *json, const struct state_times *times);
/* The members "sample_count" and "samples". */
void spent_print_samples_json(struct json *json, const sample_share_vec *shares,
			      const struct catalog *catalog);
/* A line for each of the larger shares of `function`'s time. */
void spent_print_samples(const sample_share_vec *shares, const struct catalog *catalog,
			 uint32_t function, int indent);
/* Says so if the traces were recorded without perf events. */
void spent_print_note(const struct reader *reader);
