/* The flat profile behind `fluoro report`: calls, times and percentiles for each function, or for
 * each function in each thread. Replay traces into `sink`, which keeps a tally for each, and then
 * call profile_finish to turn the tallies into rows. */
#pragma once

#include "analysis/histogram.h"
#include "analysis/spent.h"

enum measure {
	MEASURE_CALLS,
	MEASURE_TOTAL,
	MEASURE_SELF,
	MEASURE_UNCERTAIN,
	MEASURE_MIN,
	MEASURE_P50,
	MEASURE_P90,
	MEASURE_P99,
	MEASURE_MAX,
	/* The parts of the self time, in the order of enum run_state; 0 where they are not known.
	 */
	MEASURE_CPU,
	MEASURE_BLOCKED,
	MEASURE_PREEMPTED,
	MEASURE_MEAN,
	MEASURE_P999,
	MEASURE_COUNT
};

struct profile_row {
	uint32_t function;
	uint32_t thread; /* if summed per thread: counted across all traces */
	uint64_t measures[MEASURE_COUNT];
	uint64_t in_progress;      /* calls that began before what was read, and are not counted */
	uint64_t unfinished;       /* calls that are counted, but went on after it */
	uint64_t timed;            /* calls whose durations are in the measures */
	struct state_times states; /* of the self time */
	const struct sample_counts *samples; /* in the self time */
};

struct tally {
	uint64_t total, self, uncertain;
	uint64_t sum; /* of `durations` */
	uint64_t in_progress, unfinished, untimed;
	struct histogram durations;
};

/* Kept apart from the tallies, which every call goes through. */
struct spent_tally {
	struct state_times states;
	struct sample_counts samples;
};

/* A whole call that has yet to be added to its tally. */
struct queued_call {
	uint32_t function, is_outermost;
	uint64_t duration, self;
};

struct profile {
	struct sink sink;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
	VEC(struct tally) tallies;
	VEC(struct spent_tally) spent; /* by tally */
	struct map by_thread;          /* thread and function to tally + 1 */
	VEC(uint64_t) keys;            /* by tally: its thread and function */
	VEC(struct profile_row) rows;
	size_t queued;
	struct queued_call queue[256];
};

/* Sums per thread if `first_thread` is given. */
void profile_init(struct profile *profile, const uint32_t *first_thread);
/* Brings the tallies up to date. */
void profile_flush(struct profile *profile);
/* Fills `rows`, one for each function that ran. */
void profile_finish(struct profile *profile);
void profile_free(struct profile *profile);
/* Sets the measures from MEASURE_MIN to MEASURE_MAX, and MEASURE_P999. */
void profile_measure_durations(struct histogram *durations, uint64_t measures[MEASURE_COUNT]);
