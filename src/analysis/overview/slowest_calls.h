/* The first of the two passes of `fluoro view`: a sink that finds each function's slowest calls,
 * the notable calls. The page lists them, and the second pass (overview.h) keeps more detail inside
 * them. Each is given a resolution here, so that this detail fits a budget. This pass also sums
 * the profile that the page shows, and samples each function's calls for typical ones. */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/slow/typical.h"

enum { NOTABLE_PER_FUNCTION = 8, NOTABLE_PER_TRIGGER = 100, NOTABLE_LIMIT = 20000 };

#define NO_DETAIL UINT64_MAX

struct notable_call {
	uint64_t lane;    /* its key */
	uint64_t ordinal; /* of the calls that began in that lane, from 1 */
	uint64_t calls;   /* itself and all inside it */
	uint64_t start, end, duration;
	uint64_t missing;        /* as in struct call */
	uint64_t excess;         /* over its function's median; 0 if they cannot be compared */
	uint64_t resolution;     /* the shortest call to keep inside it, or NO_DETAIL */
	uint64_t thread_ordinal; /* this and `thread` are as in struct pick */
	uint32_t thread, function, depth;
	bool triggered; /* a flight recorder waited for it */
	bool end_unseen;
	bool same_delay; /* lies in a notable call that is slow by about as much */
	bool found;      /* the second pass has met it again */
};

typedef VEC(struct notable_call) notable_call_vec;

/* A candidate for a notable call. There can be a quarter of a million of these. */
struct ranked_call {
	const struct slowest_calls_lane *lane;
	uint64_t ordinal, thread_ordinal, calls;
	uint64_t start, end, duration, missing;
	uint32_t thread;
	uint32_t depth : 30, recursive : 1, end_unseen : 1;
};

/* Like `slow`, it counts only the outermost call of a recursion. */
struct slowest_calls_ranking {
	uint64_t threshold; /* the least duration that enters `calls` */
	uint64_t count;
	VEC(struct ranked_call) calls;
	pick_vec sample;
	/* The function's last call that lay inside another. */
	const struct slowest_calls_lane *nested_lane;
	uint64_t nested_ordinal;
};

struct slowest_calls {
	struct sink sink;
	const struct reader *reader;
	struct profile profile;
	/* Doubtful time was set apart, so `profile` is not that of `report` and was given up. Sum
	 * it again before slowest_calls_finish. */
	bool lacks_profile;
	struct map lanes;
	struct slowest_calls_lane *recent;
	VEC(uint64_t) begun;                        /* by thread */
	VEC(struct slowest_calls_ranking) rankings; /* by function */
	size_t sampled;
	bool lacks_samples;             /* they took too much room, and were given up */
	notable_call_vec notable_calls; /* slowest first; set by slowest_calls_finish */
};

void slowest_calls_init(struct slowest_calls *finder, const struct reader *reader);
/* The detail inside the notable calls will take about `budget` slices. */
void slowest_calls_finish(struct slowest_calls *finder, uint64_t budget);
/* Orders them by lane and ordinal. */
void notable_calls_sort(notable_call_vec *notable_calls);
void slowest_calls_free(struct slowest_calls *finder);
