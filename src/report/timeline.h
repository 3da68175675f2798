/* A sink that keeps a picture of any number of calls in a bounded number of slices, and sums the
 * same calls by function and by path.
 *
 * Calls shorter than a grain are merged. The grain starts at zero and grows whenever the slices
 * become too many. The landmarks that a scout found have finer grains of their own. */
#pragma once

#include "report/landmarks.h"
#include "report/lane_key.h"
#include "report/legend.h"
#include "report/slices.h"
#include "report/tree.h"

enum {
	TIMELINE_SLICE_LIMIT = 1000000,
	TIMELINE_DETAIL_BUDGET = TIMELINE_SLICE_LIMIT / 3,
	TIMELINE_DEPTH_LIMIT = 512,   /* deeper calls are merged into their caller at this depth */
	TIMELINE_STACK_LIMIT = 20000, /* further stacks get a lane only for a landmark */
	TIMELINE_LEVELS = 80,
};

struct lane_frame {
	uint64_t start, value;
	struct landmark *landmark; /* or NULL */
	uint8_t level, flags;
};

struct lane {
	uint64_t key;
	enum lane_kind kind;
	uint32_t thread; /* across all traces; the first to run it, if it is a coroutine's */
	uint32_t stack;
	uint64_t begun;
	uint64_t time; /* the latest: the clocks of two threads can differ slightly */
	VEC(struct lane_frame) open;
	uint64_t buried_calls; /* below the depth limit, in the open call at that limit */
	uint32_t buried_height;
	struct landmark *landmark; /* the next to begin, or NULL */
	slice_vec slices;
};

struct timeline {
	struct sink sink;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
	struct profile profile;
	struct tree tree;
	struct legend legend;
	landmark_vec landmarks;
	VEC(struct lane *) lanes;
	size_t stacks_kept, stacks_left_out;
	uint64_t grain; /* outside the landmarks */

	struct map by_key; /* to a lane, or to `left_out` */
	struct map first_landmarks;
	struct lane left_out, *recent;
	uint64_t recent_key;
	size_t slice_count, slice_limit;
	int detail_halvings;
	uint64_t grains[TIMELINE_LEVELS];
};

/* Takes over the landmarks. */
void timeline_init(struct timeline *timeline, const uint32_t *first_thread, landmark_vec landmarks);
/* Merges until three in ten slices are gone. False if that many cannot be. */
bool timeline_coarsen(struct timeline *timeline);
void timeline_free(struct timeline *timeline);
