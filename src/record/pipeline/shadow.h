/* The recorder's idea of the calls that are open on a thread's own stack. It follows the engine's
 * rules for that stack, and knows nothing of signal stacks and coroutines. */
#pragma once

#include "record/pipeline/run.h"

enum { SHADOW_DEPTH_LIMIT = 4 << 20, SHADOW_CHAIN_LIMIT = 1024 };

struct shadow_frame {
	uint64_t sp, ticks;
	uint64_t site; /* what its TAG_SITE holds, or 0 */
	uint32_t function;
	uint32_t mark;  /* for the owner's use */
	uint16_t chain; /* tail calls that led here */
	uint8_t last;   /* TAG_ENTRY while it runs, or the kind of its tail call */
};

typedef VEC(struct shadow_frame) shadow_frames;

struct stack_range {
	uint64_t low, high;
};

static inline bool range_holds(struct stack_range range, uint64_t sp)
{
	return sp - range.low < range.high - range.low;
}

struct shadow {
	shadow_frames frames;
	struct stack_range own;
	struct stack_range lent; /* spans the other stacks that were made inside it */
};

static inline bool shadow_owns(const struct shadow *shadow, uint64_t sp)
{
	return range_holds(shadow->own, sp) && !range_holds(shadow->lent, sp);
}

/* How many calls are still open once an event of this kind has shown up at `sp`, itself aside. */
static inline uint32_t shadow_depth_at(const struct shadow *shadow, enum tag_kind kind, uint64_t sp)
{
	const struct shadow_frame *frames = shadow->frames.items;
	uint32_t depth = (uint32_t)shadow->frames.count;
	while (depth && frames[depth - 1].sp < sp)
		depth--;
	if (kind == TAG_TAIL || kind == TAG_TAIL_OUT ||
	    (kind == TAG_ENTRY && depth && frames[depth - 1].last == TAG_TAIL))
		return depth;
	while (depth && frames[depth - 1].sp == sp)
		depth--;
	return depth;
}

/* The innermost call, if it was entered at `sp`. */
static inline struct shadow_frame *shadow_top_at(const struct shadow *shadow, uint64_t sp)
{
	return shadow->frames.count && vec_last(&shadow->frames)->sp == sp
		       ? vec_last(&shadow->frames)
		       : NULL;
}

static inline void shadow_push(struct shadow *shadow, struct shadow_frame frame)
{
	const struct shadow_frame *caller = shadow_top_at(shadow, frame.sp);
	frame.chain = caller ? (uint16_t)MIN(caller->chain + 1, SHADOW_CHAIN_LIMIT) : 0;
	frame.last = TAG_ENTRY;
	if ((caller && caller->chain == SHADOW_CHAIN_LIMIT) ||
	    shadow->frames.count == SHADOW_DEPTH_LIMIT)
		shadow->frames.count--;
	vec_push(&shadow->frames, frame);
}

/* Takes in what any note says of where stacks are, or of a tail call's arrival. */
static inline void shadow_take_note(struct shadow *shadow, const struct run *run, uint32_t at)
{
	enum note_type type = tag_note_type(slot_tag(&run->slots[at]));
	if (type == NOTE_TAIL_ARRIVED && shadow->frames.count &&
	    vec_last(&shadow->frames)->last == TAG_TAIL_OUT)
		vec_last(&shadow->frames)->last = TAG_TAIL;
	if (type != NOTE_THREAD && type != NOTE_STACK && type != NOTE_SIGNAL_STACK)
		return;
	struct stack_range range = { run_note_word(run, at, 0), run_note_word(run, at, 1) };
	struct stack_range *lent = &shadow->lent;
	if (range.low >= range.high)
		return;
	if (type == NOTE_THREAD)
		shadow->own = range;
	else if (range_holds(shadow->own, range.low))
		*lent = (struct stack_range){ lent->high ? MIN(lent->low, range.low) : range.low,
					      MAX(lent->high, range.high) };
}
