#include "record/flight/ring.h"

/* A segment is at most this fraction of a ring, so dropping one leaves the ring nearly full. */
enum { SEGMENTS_PER_RING = 8 };

static size_t size_for(uint32_t count)
{
	return sizeof(struct ring_segment) + (size_t)count * sizeof(struct slot);
}

void segment_release(struct ring_segment *segment)
{
	if (!--segment->users)
		free(segment);
}

static bool extend_last(struct ring *ring, const struct slot_run *run, uint32_t capacity)
{
	struct ring_segment *last =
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

/* Slots that waited behind a hole come late, and so may belong before the last segment. */
static void add_segment(struct ring *ring, const struct slot_run *run)
{
	struct ring_segment *segment = xmalloc(size_for(run->count));
	*segment =
		(struct ring_segment){ 1, false, run->count, run->span, run->position, run->ticks };
	memcpy(segment->slots, run->slots, run->count * sizeof *run->slots);
	vec_push(&ring->segments, segment);
	struct ring_segment **at = vec_last(&ring->segments);
	for (; at > ring->segments.items + ring->first && at[-1]->position > run->position; at--)
		at[0] = at[-1];
	*at = segment;
	ring->unwritten = MIN(ring->unwritten, (size_t)(at - ring->segments.items));
	ring->size += size_for(run->count);
}

void ring_add(struct ring *ring, const struct slot_run *run, uint64_t size_limit)
{
	uint32_t capacity = (uint32_t)MIN(size_limit / SEGMENTS_PER_RING / sizeof(struct slot) + 1,
					  BLOCK_SLOTS);

	for (struct slot_run rest = *run; rest.span;) {
		/* A note stays with its payload, and a call site and arguments with their entry. */
		uint32_t count = MIN(rest.count, capacity);
		while (count < rest.count &&
		       (tag_kind(slot_tag(&rest.slots[count])) == TAG_DATA ||
			tag_is_arguments(slot_tag(&rest.slots[count])) ||
			tag_kind(slot_tag(&rest.slots[count - 1])) == TAG_SITE))
			count++;
		struct slot_run part = run_split(&rest, count);
		if (!extend_last(ring, &part, capacity))
			add_segment(ring, &part);
	}
}

bool ring_trim(struct ring *ring, struct checkpointer *shared, struct checkpoint *point,
	       uint64_t size_limit)
{
	bool lost = false;
	while (ring->size > size_limit && ring->first + (size_limit != 0) < ring->segments.count) {
		struct ring_segment *oldest = ring->segments.items[ring->first++];
		struct slot_run run = segment_run(oldest, &point->owner);
		checkpoint_advance(shared, point, &run);
		ring->size -= size_for(oldest->count);
		lost |= !oldest->written;
		if (!oldest->written)
			ring->lost_ticks = run_last_ticks(&run);
		segment_release(oldest);
	}
	if (ring->first > ring->segments.count / 2) {
		ring->segments.count -= ring->first;
		memmove(ring->segments.items, ring->segments.items + ring->first,
			ring->segments.count * vec_item_size(&ring->segments));
		ring->unwritten -= MIN(ring->unwritten, ring->first);
		ring->first = 0;
	}
	return lost;
}

void ring_share_forks(const struct ring *ring, struct checkpointer *shared,
		      struct checkpoint *point)
{
	struct checkpoint copy = { .owner = point->owner, .position = point->position };
	slot_vec slots = checkpoint_slots(shared, point, point->thread.ticks);
	checkpoint_adopt(shared, &copy,
			 &(struct slot_run){ &point->owner, 0, point->thread.ticks, slots.items,
					     (uint32_t)slots.count, 0 });
	copy.fork_token = point->fork_token;
	for (size_t i = ring->first; i < ring->segments.count; i++) {
		struct slot_run run = segment_run(ring->segments.items[i], &point->owner);
		checkpoint_advance(shared, &copy, &run);
	}
	checkpoint_free(&copy);
	vec_free(&slots);
}

void ring_free(struct ring *ring)
{
	for (size_t i = ring->first; i < ring->segments.count; i++)
		segment_release(ring->segments.items[i]);
	vec_free(&ring->segments);
}
