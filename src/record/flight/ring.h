/* The latest slots of one thread, and the calls that were open before the oldest of them. */
#pragma once

#include "record/pipeline/checkpoint.h"

/* Shared between a ring and the windows that were taken from it. */
struct segment {
	uint32_t users;
	bool written;
	uint32_t count, span;
	uint64_t position, ticks;
	struct slot slots[];
};

typedef VEC(struct segment *) segment_vec;

/* All zeros but for `owner` is empty. */
struct ring {
	struct block_info owner;
	struct tracker tracker;
	segment_vec segments; /* by position, from `first` on */
	size_t first;
	uint64_t size;
};

static inline struct run segment_run(const struct segment *segment, const struct block_info *owner)
{
	return (struct run){ owner,          segment->position, segment->ticks,
			     segment->slots, segment->count,    segment->span };
}

void segment_release(struct segment *segment);

void ring_add(struct ring *ring, const struct run *run, uint64_t size_limit);
/* Drops the oldest slots down to that size. Returns whether any had not been written. */
bool ring_trim(struct ring *ring, struct tracking *shared, uint64_t size_limit);
/* Makes the forks that are still in the ring known to their children. */
void ring_share_forks(const struct ring *ring, struct tracking *shared);
void ring_free(struct ring *ring);
