/* A frame's mark is where its entry is in the output, plus 1. The output is cut back to there if
 * the call turns out short, unless something that must stay has come since. */
#include "record/pipeline/call_filter.h"

struct pass {
	struct thinner *thinner;
	struct thinning *state;
	uint32_t count;
	uint32_t pinned; /* the output up to here stays */
	const struct slot *site;
};

static void emit(struct pass *pass, const struct slot *slots, uint32_t count)
{
	memcpy(pass->thinner->slots + pass->count, slots, count * sizeof *slots);
	pass->count += count;
}

static void emit_event(struct pass *pass, const struct slot *slot)
{
	if (pass->site)
		emit(pass, pass->site, 1);
	emit(pass, slot, 1);
	if (pass->state->owes_event)
		pass->pinned = pass->count;
	pass->state->owes_event = false;
}

/* Ends the calls above `depth`, and returns whether any of them stays in the output. */
static ALWAYS_INLINE bool end_calls(struct pass *pass, uint32_t depth, uint64_t ticks)
{
	shadow_frames *frames = &pass->state->shadow.frames;
	bool kept = false;
	for (; frames->count > depth; frames->count--) {
		const struct shadow_frame *frame = vec_last(frames);
		kept = frame->chain || frame->mark <= pass->pinned || !ticks ||
		       ((ticks - frame->ticks) & SLOT_FIELD_MASK) >= pass->thinner->min_ticks;
		if (!kept)
			pass->count = frame->mark - 1;
	}
	return kept;
}

static ALWAYS_INLINE void take_event(struct pass *pass, const struct slot *slot, uint32_t tag)
{
	struct thinning *state = pass->state;
	struct shadow *shadow = &state->shadow;
	enum tag_kind kind = tag_kind(tag);
	uint64_t sp = slot_sp(slot), ticks = slot_ticks(slot);
	uint32_t max_depth = pass->thinner->max_depth, depth = shadow_depth_at(shadow, kind, sp);
	bool is_full = max_depth && depth >= max_depth, ends_any = depth < shadow->frames.count;
	/* The deepest call that is kept stands for the tail calls that follow it. */
	const struct shadow_frame *deepest =
		max_depth && shadow->frames.count == max_depth ? shadow_top_at(shadow, sp) : NULL;
	if (deepest && kind != TAG_ENTRY)
		tag = tag_make(kind, deepest->function);
	state->owes_event |= end_calls(pass, depth, ticks);
	struct shadow_frame *top = shadow_top_at(shadow, sp);
	state->hid_last = is_full && (kind == TAG_ENTRY || !top);
	if (top && (kind != TAG_ENTRY || is_full))
		top->last = (uint8_t)kind;
	if (state->hid_last || (kind == TAG_EXIT && ends_any && !state->owes_event))
		return;
	if (kind == TAG_ENTRY)
		shadow_push(shadow, (struct shadow_frame){ .sp = sp,
							   .ticks = ticks,
							   .function = tag_function(tag),
							   .mark = pass->count + 1 });
	emit_event(pass, slot);
	pass->thinner->slots[pass->count - 1].tag = htole32(tag);
}

static uint32_t take_note(struct pass *pass, const struct run *run, uint32_t at, uint32_t tag)
{
	struct thinning *state = pass->state;
	uint32_t count = run_note_slots(run, at);
	enum note_type type = tag_note_type(tag);
	bool of_last_event = type == NOTE_ARGUMENT || type == NOTE_TAIL_ARRIVED;
	if (!count || (of_last_event && state->hid_last))
		return MAX(count, 1);
	uint64_t sp = tag_ends_calls(tag) ? run_note_word(run, at, 0) : 0;
	if (shadow_owns(&state->shadow, sp)) {
		if (!end_calls(pass, shadow_depth_at(&state->shadow, TAG_EXIT, sp),
			       slot_ticks(&run->slots[at])))
			return count;
		state->owes_event = true;
	}
	shadow_take_note(&state->shadow, run, at);
	emit(pass, &run->slots[at], count);
	if (!of_last_event)
		pass->pinned = pass->count;
	return count;
}

struct run thinner_apply(struct thinner *thinner, struct thinning *state, const struct run *run)
{
	struct pass pass = { .thinner = thinner, .state = state };
	shadow_frames *frames = &state->shadow.frames;
	if (run->position != state->position)
		frames->count = 0;
	state->position = run->position + run->span;
	for (uint32_t at = 0; at < run->count;) {
		const struct slot *slot = &run->slots[at];
		uint32_t tag = slot_tag(slot);
		if (unlikely(!tag_is_call(tag))) {
			pass.site = tag_kind(tag) == TAG_SITE ? slot : NULL;
			at += tag_kind(tag) == TAG_NOTE ? take_note(&pass, run, at, tag) : 1;
			continue;
		}
		if (likely(shadow_owns(&state->shadow, slot_sp(slot)))) {
			take_event(&pass, slot, tag);
		} else {
			emit_event(&pass, slot);
			pass.pinned = pass.count;
			state->hid_last = false;
		}
		pass.site = NULL;
		at++;
	}
	if (pass.site)
		emit(&pass, pass.site, 1);
	for (size_t i = frames->count; i && frames->items[i - 1].mark; i--)
		frames->items[i - 1].mark = 0;
	struct run thinned = *run;
	thinned.slots = thinner->slots;
	thinned.count = pass.count;
	return thinned;
}
