/* A toggle turns the recording of a process or a function off or on: a pause, or a drop by the
 * overhead budget. This index of a trace's toggles answers "was it off then?" by binary search. */
#pragma once

#include "trace/trace.h"

struct toggles {
	const struct trace *trace;
	VEC(struct trace_toggle) by_subject;
	struct map ranges; /* a subject to the first of its toggles there, and their number */
	bool of_functions;
};

void toggles_init(struct toggles *toggles, const struct trace *trace);
/* The time of the first one after `time`, or UINT64_MAX. */
uint64_t toggles_next(const struct toggles *toggles, uint64_t time);
bool toggles_is_off(const struct toggles *toggles, bool of_process, uint32_t subject,
		    uint64_t time);
/* When it first went off between these times, both included; or UINT64_MAX. */
uint64_t toggles_went_off(const struct toggles *toggles, bool of_process, uint32_t subject,
			  uint64_t from, uint64_t to);
void toggles_free(struct toggles *toggles);
