/* Measures one of the runs that `fluoro diff` compares: for each function, how the self time of its
 * calls is distributed. Preemption is left out, and blocking is kept apart. */
#pragma once

#include "analysis/call_states.h"
#include "analysis/histogram.h"

/* Which part of the self time is meant. */
enum time_part {
	PART_CPU,
	PART_BLOCKED,
	PART_ELAPSED, /* both together; in a trace without states, preemption too */
	TIME_PARTS,
};

struct run_function {
	uint64_t calls, total, self;
	struct state_times states;
	/* The blocked time that a timer or a disk was seen to end, less what others were. */
	int64_t own_waits;
	/* These have only calls that were read from start to end. */
	struct histogram durations;
	struct histogram unblocked;           /* the CPU time of those that never blocked */
	struct histogram blocked[TIME_PARTS]; /* the others */
};

struct run_thread {
	uint64_t time; /* of the last event */
	bool entered;  /* that event was an entry */
};

struct run_profile {
	struct sink sink;
	struct reader reader; /* of one trace; the caller sets its options */
	VEC(struct run_function) functions;
	VEC(struct run_thread) threads;
	struct call_states open;
	struct map sampled;   /* the places that have samples */
	uint64_t first, last; /* the times of the earliest start and the latest end */
	/* The short stretches between calls. They are mostly the tracer's own code, which is the
	 * same in every build, so they show how fast the machine was. */
	struct histogram gaps;
};

/* For a profile of all zeros but for the reader's options. The caller frees it in any case. */
bool run_profile_read(struct run_profile *profile, struct error *err);
/* Adds one part of the time of each of the function's calls to `out`. For blocked time, that is
 * only of the calls that blocked. */
void run_function_times(struct run_function *function, enum time_part part, struct histogram *out);
void run_profile_free(struct run_profile *profile);
