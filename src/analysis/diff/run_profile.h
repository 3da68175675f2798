/* Measures one of the two runs that `fluoro diff` compares, in two passes over its trace. The first
 * counts each function's calls. The second splits them, in order, into stages with equally many
 * calls, and keeps a histogram for each. Stages show how the speed varied within the run, from
 * which noise.h estimates the noise. */
#pragma once

#include "analysis/histogram.h"
#include "calls/calls.h"

enum { STAGE_LIMIT = 16 };

struct run_profile_sums {
	uint64_t calls, total, self;
	uint64_t whole_calls;
	uint32_t thread; /* the last to call it, + 1 */
	bool shared;     /* called by several threads */
};

/* The functions that share one name. */
struct run_profile_row {
	struct run_profile_sums sums;
	struct histogram durations;
	struct histogram *stages; /* the self times of whole calls */
	uint32_t stage_count, stage;
	uint64_t seen, stage_end; /* in whole calls */
};

struct run_profile_thread {
	uint64_t time; /* of the last event */
	bool entered;  /* that event was an entry */
	uint64_t busy; /* its traced time */
};

struct run_profile {
	struct sink sink;
	VEC(struct run_profile_sums) functions;
	VEC(struct run_profile_thread) threads;
	uint64_t first, last; /* the times of the earliest start and the latest end */
	/* The short stretches between calls. They are mostly the tracer's own code, which is the
	 * same in every build, so they show how fast the machine was. */
	struct histogram gaps;

	VEC(uint32_t) row_of; /* by function; the caller fills it between the passes */
	VEC(struct run_profile_row) rows;
};

void run_profile_init(struct run_profile *profile);
/* Prepares the second pass: sums the functions into `row_count` rows, as `row_of` says. The caller
 * must then set the stages of each row. */
void run_profile_group(struct run_profile *profile, size_t row_count);
void run_profile_set_stages(struct run_profile_row *row, uint32_t count);
void run_profile_free(struct run_profile *profile);
