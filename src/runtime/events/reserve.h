/* The steps of writing to a thread's block, for the C code that must have them inline. None changes
 * the block. Safe in a signal handler. */
#pragma once

#include "runtime/events/thread.h"
#include "runtime/sys/clock.h"

static inline uint32_t room_at(uintptr_t cursor)
{
	return cursor & BLOCK_ROOM_MASK ? (BLOCK_SPAN - (uint32_t)cursor % BLOCK_SPAN) / SLOT_SIZE
					: 0;
}

/* NULL if the block has no room. */
static ALWAYS_INLINE struct slot *reserve_in_block(struct thread *thread, uint32_t count)
{
	uintptr_t cursor;
	do {
		cursor = load_relaxed(&thread->cursor);
		if (unlikely(room_at(cursor) < count))
			return NULL;
	} while (
		!target_local_swap(&thread->cursor, cursor, cursor + (uintptr_t)count * SLOT_SIZE));
	return (struct slot *)cursor;
}

static ALWAYS_INLINE uint64_t ticks_for(uint32_t tag)
{
	return process_uses_coarse_clock(tag_function(tag)) ? clock_coarse_ticks() : clock_ticks();
}

/* An entry and its arguments, or a result and then the exit unless `tag` is 0. */
static ALWAYS_INLINE void fill_values(struct slot *slots, uint32_t data_slots, bool is_entry,
				      uint32_t tag, uintptr_t sp, uint64_t ticks,
				      const uint8_t *payload, uint32_t size)
{
	struct slot *head = slots + is_entry, *next = head + 1;
	for (; data_slots; data_slots--, payload += SLOT_TAG_OFFSET) {
		__builtin_memcpy(next->body, payload, SLOT_TAG_OFFSET);
		next++->tag = htole32(TAG_DATA);
	}
	/* The first slot is filled last, so the recorder sees all of them or none. */
	if (!is_entry && tag)
		slot_fill(next, tag, sp, ticks);
	slot_fill(head, tag_make_note(is_entry ? NOTE_ARGUMENTS : NOTE_RESULT, size), 0, ticks);
	if (is_entry)
		slot_fill(slots, tag, sp, ticks);
}
