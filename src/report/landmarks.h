/* The first of two passes for a timeline: a sink that finds each function's slowest calls, and
 * shares out among them the detail that the second pass may keep. */
#pragma once

#include "report/profile.h"

enum { LANDMARKS_PER_FUNCTION = 8, LANDMARK_LIMIT = 20000 };

#define NO_DETAIL UINT64_MAX

struct landmark {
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

typedef VEC(struct landmark) landmark_vec;

struct scout_lane;
struct scout_ranking;

struct scout {
	struct sink sink;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
	struct profile profile;
	struct map lanes;
	struct scout_lane *recent;
	struct scout_ranking *rankings; /* by function */
	size_t ranking_count;
};

void scout_init(struct scout *scout, const uint32_t *first_thread);
/* The landmarks in order of lane and ordinal, for the caller to free. Their detail takes about
 * `budget` slices. */
void scout_finish(struct scout *scout, uint64_t budget, landmark_vec *out);
void scout_free(struct scout *scout);
