/* A run is a stretch of consecutive slots of one thread, on its way from the arena to the trace. It
 * is what the stages of the pipeline hand to each other. The traced process may have written
 * anything to the slots, so these functions check every size. */
#pragma once

#include "base/memory.h"
#include "format/pack.h"

/* Slots hold 48 bits of the clock, so nothing can bridge a pause this long. */
#define LONG_PAUSE (UINT64_C(1) << 46)

enum { NOTE_WORDS = 3 }; /* the most integers that a payload begins with */

struct slot_run {
	const struct block_info *owner;
	uint64_t position;
	uint64_t ticks; /* the full clock at or before the first slot */
	const struct slot *slots;
	uint32_t count;
	uint32_t span; /* the positions that it covers: above `count` after the call filter */
};

typedef VEC(struct slot) slot_vec;

static inline uint64_t run_ticks_at(const struct slot_run *run, const struct slot *slot)
{
	return run->ticks + ticks_elapsed(run->ticks, slot_ticks(slot));
}

/* The full clock at the last slot that has a time. */
uint64_t run_last_ticks(const struct slot_run *run);
/* The number of slots up to the last event at or before that time. */
uint32_t run_slots_until(const struct slot_run *run, uint64_t ticks);
/* Cuts the first `count` slots off the run, and returns them. */
struct slot_run run_split(struct slot_run *run, uint32_t count);
/* The number of slots before the first hole. */
uint32_t slots_before_hole(const struct slot *slots, uint32_t count);

/* The slots that the note at `at` takes, or 0 if there is no whole note there. */
uint32_t run_note_slots(const struct slot_run *run, uint32_t at);
/* Copies up to `capacity` bytes of its payload, and returns how many. */
uint32_t run_note_payload(const struct slot_run *run, uint32_t at, uint8_t *out, uint32_t capacity);
/* The integer at that index of its payload, or 0. */
uint64_t run_note_word(const struct slot_run *run, uint32_t at, unsigned index);

/* Whether a note says that the calls at or below the stack pointer in it are over. */
static inline bool tag_ends_calls(uint32_t tag)
{
	enum note_type type = tag_note_type(tag);
	return tag_kind(tag) == TAG_NOTE && (type == NOTE_CALL_OVER || type == NOTE_UNWOUND);
}

void slots_add_event(slot_vec *slots, uint32_t tag, uint64_t sp, uint64_t ticks);
void slots_add_note(slot_vec *slots, enum note_type type, const uint8_t *payload, uint32_t size,
		    uint64_t ticks);
