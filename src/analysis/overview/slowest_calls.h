/* The first of the two passes of `fluoro view`: a sink that finds each function's slowest calls,
 * the notable calls. The page lists them, and the second pass (overview.h) keeps more detail inside
 * them. Each is given a resolution here, so that this detail fits a budget. This pass also sums
 * the profile that the page shows. */
#pragma once

#include "analysis/profile/profile.h"

enum { NOTABLE_PER_FUNCTION = 8, NOTABLE_LIMIT = 20000 };

#define NO_DETAIL UINT64_MAX

struct notable_call {
	uint64_t lane;    /* its key */
	uint64_t ordinal; /* of the calls that began in that lane, from 1 */
	uint64_t calls;   /* itself and all inside it */
	uint64_t start, end, duration;
	uint64_t missing;    /* as in struct call */
	uint64_t excess;     /* over its function's median; 0 if they cannot be compared */
	uint64_t resolution; /* the shortest call to keep inside it, or NO_DETAIL */
	uint32_t function, depth;
	bool recursive;  /* encloses a call of its own function */
	bool same_delay; /* lies in a notable call that is slow by about as much */
	bool found;      /* the second pass has met it again */
};

typedef VEC(struct notable_call) notable_call_vec;

struct slowest_calls_ranking {
	uint64_t threshold; /* the least duration that enters `calls` */
	/* The function's call that ended last. */
	const struct slowest_calls_lane *last_lane;
	uint64_t last_ordinal;
	notable_call_vec calls;
};

struct slowest_calls {
	struct sink sink;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
	struct profile profile;
	struct map lanes;
	struct slowest_calls_lane *recent;
	VEC(struct slowest_calls_ranking) rankings; /* by function */
};

void slowest_calls_init(struct slowest_calls *finder, const uint32_t *first_thread);
/* Returns the notable calls in order of lane and ordinal, for the caller to free. The detail inside
 * them will take about `budget` slices. */
void slowest_calls_finish(struct slowest_calls *finder, uint64_t budget, notable_call_vec *out);
void slowest_calls_free(struct slowest_calls *finder);
