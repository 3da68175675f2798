/* A ring holds the latest slots of one thread, as a list of segments. When the oldest segment is
 * dropped, the thread's checkpoint moves past it, and so still gives the calls that were open
 * before the oldest slot that is left. */
#pragma once

#include "record/pipeline/checkpoint.h"

/* Shared between a ring and the windows that were taken from it. */
struct ring_segment {
	uint32_t users;
	bool written; /* or sure to be, by a window that has claimed it */
	uint32_t count, span;
	uint64_t position, ticks;
	struct slot slots[];
};

typedef VEC(struct ring_segment *) segment_vec;

/* All zeros is empty. */
struct ring {
	segment_vec segments; /* by position, from `first` on */
	size_t first;
	size_t unwritten; /* none before this one is */
	uint64_t size;
	uint64_t lost_ticks; /* of the last slot that was dropped unwritten, or 0 */
};

static inline struct slot_run segment_run(const struct ring_segment *segment,
					  const struct block_info *owner)
{
	return (struct slot_run){ owner,          segment->position, segment->ticks,
				  segment->slots, segment->count,    segment->span };
}

void segment_release(struct ring_segment *segment);

void ring_add(struct ring *ring, const struct slot_run *run, uint64_t size_limit);
/* Drops the oldest slots down to that size. Returns whether any had not been written. */
bool ring_trim(struct ring *ring, struct checkpointer *shared, struct checkpoint *point,
	       uint64_t size_limit);
/* Makes the forks that are still in the ring known to their children. */
void ring_share_forks(const struct ring *ring, struct checkpointer *shared,
		      struct checkpoint *point);
void ring_free(struct ring *ring);
