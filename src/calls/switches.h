/* When the recording of each process and function was off. */
#pragma once

#include "trace/trace.h"

struct switches {
	const struct trace *trace;
	VEC(struct trace_switch) by_subject;
	struct map ranges; /* a subject to the first of its switches there, and their number */
	bool of_functions;
};

void switches_init(struct switches *switches, const struct trace *trace);
/* The time of the first one after `time`, or UINT64_MAX. */
uint64_t switches_next(const struct switches *switches, uint64_t time);
bool switches_is_off(const struct switches *switches, bool of_process, uint32_t subject,
		     uint64_t time);
/* When it first went off between these times, both included; or UINT64_MAX. */
uint64_t switches_went_off(const struct switches *switches, bool of_process, uint32_t subject,
			   uint64_t from, uint64_t to);
void switches_free(struct switches *switches);
