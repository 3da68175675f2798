/* The strips under the page's threads, which show when each was running, blocked or preempted. Any
 * number of stretches is drawn in a bounded number of segments: those shorter than the resolution
 * are summed, and the resolution grows whenever the segments become too many. */
#pragma once

#include "analysis/spent.h"

enum { STRIP_SEGMENT_LIMIT = 60000 };

struct strip_segment {
	struct state_times times; /* they add up to its length */
	uint32_t wait;            /* an index of `waits` + 1, if it is one wait that was seen */
};

struct state_strip {
	uint32_t thread; /* across all traces */
	uint64_t start;
	VEC(struct strip_segment) segments; /* each begins where the last ended */
};

/* All zeros is empty. */
struct state_strips {
	VEC(struct state_strip) all;
	string_vec waits; /* as people read them */
	struct map wait_numbers;
	size_t segment_count;
	uint64_t resolution;
};

void state_strips_add(struct state_strips *strips, const struct reader *reader, uint32_t thread,
		      struct time_window window);
void state_strips_free(struct state_strips *strips);
