/* Keeps the cost of tracing within a share of the program's time, by dropping the functions that
 * are called most, and trying them again later. */
#pragma once

#include "record/policy/patch_policy.h"
#include "record/session/processes.h"

struct call_rate {
	uint32_t calls, timed;
	uint32_t stream; /* of its last entry, until that call ends */
	uint64_t entered, ticks;
};

struct governor {
	/* The user sets these. */
	double budget; /* a share, such as 0.05 */
	double event_ns, ticks_per_ns;
	struct steering *steering;
	const struct processes *processes;

	/* Since the spending last began to exceed the allowance: */
	VEC(struct call_rate) rates; /* by function id */
	VEC(uint32_t) called;
	struct map stream_events;
	uint64_t events, busiest;
	double spent, allowed;

	uint64_t new_events;
	uint32_t patch_us;
	double credit; /* nanoseconds that may yet be spent */
	uint64_t last_ns;
	uint64_t cpu_ns, cpu_sampled_ns;
	double busy_cores;

	VEC(uint32_t) dropped;
	byte_vec was_dropped; /* by function id */
	uint64_t retry_ns, retry_interval;
};

void governor_count(struct governor *governor, const struct run *run);
/* After each round of counting. */
void governor_decide(struct governor *governor, uint64_t now_ns);
void governor_free(struct governor *governor);
