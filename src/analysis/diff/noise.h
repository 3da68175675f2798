/* Tells a change in a function's self time from what a busy machine does to it.
 * docs/slow-and-diff.md gives the method, and the rates of error that its constants lead to. */
#pragma once

#include "analysis/diff/run_profile.h"

enum side { OLD, NEW, SIDES };

/* One function's calls in both runs. */
struct pairing {
	double calls[SIDES];   /* whole ones */
	double steady[SIDES];  /* their self time, had none of them been held up */
	double actual[SIDES];  /* their self time, but for the longest call's */
	double delayed[SIDES]; /* how many took so much longer that they may have been held up */
	double wobble;         /* the deviation of log(new / old) from stage to stage */
	double mean;           /* the steady time of a call, on the slower side */
	bool shared;           /* by several threads */
	bool uneven;           /* some calls are far longer than others, as waits are */
};

/* How the two runs went as a whole. */
struct conditions {
	double gauge[SIDES]; /* the time of code that no build changes; 0 if it is not known */
	double wall[SIDES];  /* from the first call to the last */
	double threads;
	bool cold; /* calls are far apart */

	/* Witnesses are functions whose calls are short enough to show hold-ups. */
	double steady[SIDES], stalled[SIDES]; /* the two parts of their time */
	/* Of functions with as many calls in both runs: the steady time of those with long calls,
	 * and the actual time of those that another thread may be waiting for. */
	double long_calls[SIDES], fixed_work[SIDES];
};

/* A change of self time that noise does not explain. */
struct finding {
	double before, after; /* both 0 if there is none */
	double noise;         /* the ratio that the time of a call had to exceed */
};

/* Either row may have no calls. */
struct pairing pairing_make(struct run_profile_row *old, struct run_profile_row *new);
struct conditions conditions_make(struct run_profile profiles[SIDES]);
/* Every function is added before any is judged. */
void conditions_add(struct conditions *conditions, const struct pairing *pairing);
/* How much slower the machine was on one side than on the other; 1 if that is not known. */
double conditions_slowdown(const struct conditions *conditions, enum side slow);

/* Whether a function with calls on both sides takes more time on the side `slow`. */
struct finding noise_judge(const struct conditions *conditions, const struct pairing *pairing,
			   enum side slow);
