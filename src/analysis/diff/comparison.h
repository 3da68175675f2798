/* Compares the old runs with the new ones function by function, for `fluoro diff`. The caller reads
 * each run's profile and calls comparison_match, and then comparison_finish. Each function then has
 * a `struct change` with a verdict, and comparison_gate decides whether the changes should fail a
 * build. */
#pragma once

#include "analysis/diff/noise.h"

enum verdict {
	VERDICT_NOISE,
	VERDICT_MINOR, /* beyond noise, but too small a part of the run to matter */
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_NEW,
	VERDICT_VANISHED,
	VERDICT_NO_SLED, /* on the side without calls, so its time is in its callers there */
	VERDICT_COUNT
};

/* Sums are means over the side's runs. */
struct change_side {
	uint64_t calls, total, self, p50, p90, p99;
	struct state_times states;
};

struct change {
	const char *name; /* a catalog's */
	struct change_side sides[SIDES];
	struct function_pair pairs[2]; /* CPU and blocked time, or else elapsed time alone */
	enum verdict verdict;
	enum time_part part; /* that the verdict and the next three are about */
	double effect;       /* the change in self time that noise does not explain */
	double percent;      /* the effect, as a share of the old time */
	double noise;        /* in percent: how much longer or shorter a call could be by chance */
	bool matters;
	bool ignored; /* set by the user: it cannot fail the comparison */
	bool fails;
};

struct comparison {
	VEC(struct run_profile) runs[SIDES];
	bool has_states; /* every run says what its threads were doing */
	bool exact;      /* down to the shortest wait, so that the parts can be judged apart */
	struct conditions conditions;
	VEC(struct change) changes; /* largest effect first, once finished */
	uint64_t traced[SIDES];
	double whole;  /* the old traced time without preemption */
	double effect; /* of all changes that are not ignored */
	bool fails;    /* the summed effect is over the limit */
};

/* Matches the runs' functions by name, and fills `changes`. */
void comparison_match(struct comparison *comparison);
/* Keeps the matching functions from failing the comparison. Returns whether there were any. */
bool comparison_ignore(struct comparison *comparison, const char *glob);
/* A change matters if it is at least `min_share` percent of the run. */
void comparison_finish(struct comparison *comparison, double min_share);
/* Sets `fails` wherever time grew by more than `limit` percent, and returns whether any did. */
bool comparison_gate(struct comparison *comparison, double limit);
void comparison_free(struct comparison *comparison);

static inline bool change_ran(const struct change *change, enum side side)
{
	return change->sides[side].calls || change->sides[side].self;
}
