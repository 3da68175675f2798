/* The first of two passes for a overview: a sink that finds each function's slowest calls, and
 * shares out among them the detail that the second pass may keep. */
#pragma once

#include "analysis/profile/profile.h"

enum { LANDMARKS_PER_FUNCTION = 8, LANDMARK_LIMIT = 20000 };

#define NO_DETAIL UINT64_MAX

struct notable_call {
	uint64_t lane;    /* its key */
	uint64_t ordinal; /* of the calls that began in that lane, from 1 */
	uint64_t calls;   /* itself and all inside it */
	uint64_t start, end, duration;
	uint64_t excess; /* over its function's median; 0 if that is no measure of it */
	uint64_t grain;  /* the shortest call to keep inside it, or NO_DETAIL */
	uint32_t function, depth;
	bool recursive; /* encloses a call of its own function */
	bool echo;      /* lies in another landmark that is slow by about as much */
	bool found;     /* by the second pass */
};

typedef VEC(struct notable_call) notable_call_vec;

struct slowest_calls_lane;
struct slowest_calls_ranking;

struct slowest_calls {
	struct sink sink;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
	struct profile profile;
	struct map lanes;
	struct slowest_calls_lane *recent;
	struct slowest_calls_ranking *rankings; /* by function */
	size_t ranking_count;
};

void slowest_calls_init(struct slowest_calls *scout, const uint32_t *first_thread);
/* The notable_calls in order of lane and ordinal, for the caller to free. Their detail takes about
 * `budget` slices. */
void slowest_calls_finish(struct slowest_calls *scout, uint64_t budget, notable_call_vec *out);
void slowest_calls_free(struct slowest_calls *scout);
