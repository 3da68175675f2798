/* Compares two runs function by function, for `fluoro diff`. The caller replays each trace into its
 * run profile, calls comparison_match, replays both again, and calls comparison_finish. Each
 * function then has a `struct change` with a verdict, and comparison_gate decides whether the
 * changes should fail a build. */
#pragma once

#include "analysis/diff/noise.h"

enum verdict {
	VERDICT_NOISE,
	VERDICT_MINOR, /* beyond noise, but too small a part of the run to matter */
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_NEW,
	VERDICT_VANISHED,
	VERDICT_COUNT
};

struct change_side {
	uint64_t calls, total, self, p50, p90, p99;
};

struct change {
	const char *name; /* the catalog's */
	struct change_side sides[SIDES];
	enum verdict verdict;
	double effect;  /* the change in self time that noise does not explain */
	double percent; /* the effect, as a share of the old self time */
	double noise;   /* in percent: how much longer or shorter a call could be by chance */
	bool matters;
	bool ignored; /* set by the user: it cannot fail the comparison */
	bool fails;
};

struct comparison {
	struct run_profile profiles[SIDES];
	struct conditions conditions;
	VEC(struct change) changes; /* largest effect first, once finished */
	uint64_t traced[SIDES];
	double run; /* what shares refer to: the old run's traced or wall time, whichever is less */
	double effect; /* of all changes that are not ignored */
	bool fails;    /* the summed effect is over the limit */
};

void comparison_init(struct comparison *comparison);
/* Between the two passes: matches the runs' functions by name, and fills `changes`. */
void comparison_match(struct comparison *comparison, const struct catalog *old,
		      const struct catalog *new);
/* After the second pass. A change matters if it is at least `min_share` percent of the run. */
void comparison_finish(struct comparison *comparison, double min_share);
/* Sets `fails` wherever time grew by more than `limit` percent, and returns whether any did. */
bool comparison_gate(struct comparison *comparison, double limit);
void comparison_free(struct comparison *comparison);
