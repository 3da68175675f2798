/* Tells a real change in one part of a function's self time from chance.
 *
 * A function's steady time is its self time with the slowest few calls, which something may have
 * interrupted, replaced by ordinary ones. How much that varies by chance is taken from the runs
 * themselves: from their spread if there are several, and otherwise from the shape of the calls'
 * distribution, which more work keeps and interference bends. Time that is not CPU time needs
 * further allowances, which are in stalls.h. docs/slow-and-diff.md has the measured error rates. */
#pragma once

#include "analysis/diff/run_profile.h"

/* A smaller difference in the machine's speed is within the error of measuring it. */
#define LEAST_SLOWDOWN 1.15

enum side { OLD, NEW, SIDES };
enum { LARGE_LIMIT = 50 }; /* a function is large if it has this part of the time */

/* One part of the self time of a function's calls in one run. */
struct run_times {
	struct histogram times;
	uint64_t calls; /* some may have no time in `times` */
};

typedef VEC(struct run_times) run_times_vec;

/* The same for both sides, summed up. Each figure is the mean over a side's runs. */
struct function_pair {
	enum time_part part;
	double calls[SIDES];   /* those that were read from start to end */
	double steady[SIDES];  /* their time, had none of them been interrupted */
	double actual[SIDES];  /* their time, leaving out the longest call */
	double delayed[SIDES]; /* how many were slow enough to have stalled */
	double floor[SIDES];   /* the time of its fastest calls, if many take the same; or 0 */
	double mean;           /* the steady time of a call, on the slower side */
	double noise;          /* the factor by which the steady time can grow by chance */
	bool from_spread;      /* that is known from several runs, and covers the count of calls */
	/* The caller sets these. */
	double self[SIDES]; /* all parts, with preemption */
	bool own_waits;     /* most of its blocking is ended by a timer or a disk */
};

/* How the runs went as a whole; again means over a side's runs. */
struct conditions {
	double tracer_time[SIDES]; /* the mean gap between calls, or 0 if that is not known */
	double wall[SIDES];        /* from the first call to the last */
	double working[SIDES], stalled[SIDES]; /* time on a CPU, and time kept from one */
	double threads;
	double steady; /* the old time of all functions */
	/* By how their calls' time changed, in rising order; valid until the changes are sorted. */
	const struct function_pair *large[LARGE_LIMIT];
	size_t large_count;
};

/* A change of self time that noise does not explain. */
struct time_change {
	double before, after; /* both 0 if there is none */
	double noise;         /* the ratio that it had to exceed */
};

/* A run may have no calls. It changes their order. */
struct function_pair function_pair_make(const run_times_vec given[SIDES], enum time_part part);
/* Once `steady` is set, the CPU or elapsed time of every function is added before any is judged. */
void conditions_add(struct conditions *conditions, const struct function_pair *pair);
/* How much slower the machine was on one side than on the other; 1 if that is not known. */
double conditions_slowdown(const struct conditions *conditions, enum side slow);
/* Whether a function with calls on both sides takes more time on the side `slow`. */
struct time_change noise_judge(const struct conditions *conditions,
			       const struct function_pair *pair, enum side slow);
