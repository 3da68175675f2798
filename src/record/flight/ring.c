#include "record/flight/ring.h"

/* A ring holds at least all but one of this many parts of its size. */
enum { SEGMENTS_PER_RING = 8 };

static size_t size_for(uint32_t count)
{
	return sizeof(struct segment) + (size_t)count * sizeof(struct slot);
}

void segment_release(struct segment *segment)
{
	if (!--segment->users)
		free(segment);
}

static bool extend_last(struct ring *ring, const struct run *run, uint32_t capacity)
{
	struct segment *last =
		ring->segments.count > ring->first ? *vec_last(&ring->segments) : NULL;
	if (!last || last->users > 1 || last->written || last->count + run->count > capacity ||
	    last->position + last->span != run->position || last->span > UINT32_MAX - run->span ||
	    run->ticks - last->ticks >= LONG_PAUSE)
		return false;
	last = *vec_last(&ring->segments) = xrealloc(last, size_for(last->count + run->count));
	memcpy(last->slots + last->count, run->slots, run->count * sizeof *run->slots);
	last->count += run->count;
	last->span += run->span;
	ring->size += run->count * sizeof *run->slots;
	return true;
}

/* What follows a hole comes late, and so may belong before the last segment. */
static void add_segment(struct ring *ring, const struct run *run)
{
	struct segment *segment = xmalloc(size_for(run->count));
	*segment = (struct segment){ 1, false, run->count, run->span, run->position, run->ticks };
	memcpy(segment->slots, run->slots, run->count * sizeof *run->slots);
	vec_push(&ring->segments, segment);
	struct segment **at = vec_last(&ring->segments);
	for (; at > ring->segments.items + ring->first && at[-1]->position > run->position; at--)
		at[0] = at[-1];
	*at = segment;
	ring->size += size_for(run->count);
}

void ring_add(struct ring *ring, const struct run *run, uint64_t size_limit)
{
	uint32_t capacity = (uint32_t)MIN(size_limit / SEGMENTS_PER_RING / sizeof(struct slot) + 1,
					  BLOCK_SLOTS);
	if (run->position < ring->tracker.position)
		return;
	if (!run->position)
		tracker_introduce(&ring->tracker, run);
	for (struct run rest = *run; rest.span;) {
		struct run part = rest;
		part.count = MIN(rest.count, capacity);
		while (part.count < rest.count &&
		       (tag_kind(slot_tag(&rest.slots[part.count])) == TAG_DATA ||
			tag_kind(slot_tag(&rest.slots[part.count - 1])) == TAG_SITE))
			part.count++;
		part.span = part.count < rest.count ? part.count : rest.span;
		if (!extend_last(ring, &part, capacity))
			add_segment(ring, &part);
		rest = (struct run){ rest.owner,
				     rest.position + part.span,
				     run_last_ticks(&part),
				     rest.slots + part.count,
				     rest.count - part.count,
				     rest.span - part.span };
	}
}

bool ring_trim(struct ring *ring, struct tracking *shared, uint64_t size_limit)
{
	bool lost = false;
	while (ring->size > size_limit && ring->first + (size_limit != 0) < ring->segments.count) {
		struct segment *oldest = ring->segments.items[ring->first++];
		struct run run = segment_run(oldest, &ring->owner);
		tracker_add(&ring->tracker, shared, &run);
		ring->size -= size_for(oldest->count);
		lost |= !oldest->written;
		segment_release(oldest);
	}
	if (ring->first > ring->segments.count / 2) {
		ring->segments.count -= ring->first;
		memmove(ring->segments.items, ring->segments.items + ring->first,
			ring->segments.count * vec_item_size(&ring->segments));
		ring->first = 0;
	}
	return lost;
}

void ring_share_forks(const struct ring *ring, struct tracking *shared)
{
	struct tracker branch = tracker_branch(&ring->tracker);
	for (size_t i = ring->first; i < ring->segments.count; i++) {
		struct run run = segment_run(ring->segments.items[i], &ring->owner);
		tracker_add(&branch, shared, &run);
	}
	tracker_free(&branch);
}

void ring_free(struct ring *ring)
{
	for (size_t i = ring->first; i < ring->segments.count; i++)
		segment_release(ring->segments.items[i]);
	vec_free(&ring->segments);
	tracker_free(&ring->tracker);
}
