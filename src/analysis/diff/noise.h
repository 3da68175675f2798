/* Tells a real change in a function's self time from what a busy machine does to it.
 *
 * A stall is time in which a thread was kept from running. A function's steady time is its self
 * time with the calls that may have stalled replaced by ordinary ones. Reference functions have
 * short, regular calls, so they show how much each run stalled. docs/slow-and-diff.md gives the
 * whole method and its measured error rates. */
#pragma once

#include "analysis/diff/run_profile.h"

enum side { OLD, NEW, SIDES };

/* One function's calls in both runs. */
struct function_pair {
	double calls[SIDES];   /* those that were read from start to end */
	double steady[SIDES];  /* their self time, had none of them stalled */
	double actual[SIDES];  /* their self time, leaving out the longest call */
	double delayed[SIDES]; /* how many were slow enough to have stalled */
	double deviation;      /* the standard deviation of log(new / old) over the stages */
	double mean;           /* the steady time of a call, on the slower side */
	bool shared;           /* called by several threads */
	bool uneven;           /* some calls are far longer than others, as waits are */
};

/* How the two runs went as a whole. */
struct conditions {
	double tracer_time[SIDES]; /* the mean gap between calls (see run_profile), or 0 if unknown
				    */
	double wall[SIDES];        /* from the first call to the last */
	double threads;
	bool cold; /* calls are far apart, so the tracer's code runs from cold caches */

	/* Sums over the reference functions. */
	double steady[SIDES], stalled[SIDES]; /* their time, split in two */
	/* Sums over the functions that have as many calls in both runs: the steady time of those
	 * with long calls, and the actual time of those that another thread may be waiting for. */
	double long_calls[SIDES], fixed_work[SIDES];
};

/* A change of self time that noise does not explain. */
struct time_change {
	double before, after; /* both 0 if there is none */
	double noise;         /* the ratio that the time of a call had to exceed */
};

/* Either row may have no calls. */
struct function_pair function_pair_make(struct run_profile_row *old, struct run_profile_row *new);
struct conditions conditions_make(struct run_profile profiles[SIDES]);
/* Every function is added before any is judged. */
void conditions_add(struct conditions *conditions, const struct function_pair *pair);
/* How much slower the machine was on one side than on the other; 1 if that is not known. */
double conditions_slowdown(const struct conditions *conditions, enum side slow);

/* Whether a function with calls on both sides takes more time on the side `slow`. */
struct time_change noise_judge(const struct conditions *conditions,
			       const struct function_pair *pair, enum side slow);
