#include "record/flight/triggers.h"

enum { ELSEWHERE_LIMIT = 1 << 20 };

static uint64_t threshold_of(const struct triggers *triggers, uint32_t function)
{
	return function < triggers->thresholds.count ? triggers->thresholds.items[function] : 0;
}

/* The outermost slow call wins, if several end at once. */
static void judge(const struct triggers *triggers, uint32_t function, uint64_t start, uint64_t end,
		  struct firing *out)
{
	if (end > start && (double)(end - start) >= (double)threshold_of(triggers, function) *
							    triggers->ticks_per_ns)
		*out = (struct firing){ { CONTROL_TRIGGER, function, end, end - start }, start };
}

static void end_calls(const struct triggers *triggers, struct shadow *shadow, enum tag_kind kind,
		      uint64_t sp, uint64_t ticks, struct firing *out)
{
	shadow_frames *frames = &shadow->frames;
	for (uint32_t depth = shadow_depth_at(shadow, kind, sp); frames->count > depth;
	     frames->count--)
		judge(triggers, vec_last(frames)->function, vec_last(frames)->ticks, ticks, out);
}

/* On a stack of unknown bounds, only the function's own exit ends its call. */
static void take_foreign(struct triggers *triggers, const struct run *run, const struct slot *slot,
			 uint32_t tag, struct firing *out)
{
	uint64_t key = (uint64_t)run->owner->process << 48 ^ slot_sp(slot),
		 ticks = run_ticks_at(run, slot);
	if (!threshold_of(triggers, tag_function(tag)))
		return;
	uint64_t start = map_take(&triggers->elsewhere, key);
	if (tag_kind(tag) == TAG_ENTRY && ticks && triggers->elsewhere.count < ELSEWHERE_LIMIT)
		map_put(&triggers->elsewhere, key, ticks);
	else if (start && slot_ticks(slot))
		judge(triggers, tag_function(tag), start, ticks, out);
}

static void take_call(struct triggers *triggers, struct shadow *shadow, const struct run *run,
		      const struct slot *slot, uint32_t tag, struct firing *out)
{
	uint64_t sp = slot_sp(slot);
	if (!shadow_owns(shadow, sp)) {
		take_foreign(triggers, run, slot, tag, out);
		return;
	}
	uint64_t ticks =
		slot_ticks(slot)
			? run_ticks_at(run, slot)
			: run_last_ticks(&(struct run){ .ticks = run->ticks,
							.slots = run->slots,
							.count = (uint32_t)(slot - run->slots) });
	end_calls(triggers, shadow, tag_kind(tag), sp, ticks, out);
	struct shadow_frame *top = shadow_top_at(shadow, sp);
	if (top)
		top->last = (uint8_t)tag_kind(tag);
	if (tag_kind(tag) == TAG_ENTRY && threshold_of(triggers, tag_function(tag)))
		shadow_push(shadow, (struct shadow_frame){ .sp = sp,
							   .ticks = ticks,
							   .function = tag_function(tag) });
}

static uint32_t take_note(struct triggers *triggers, struct shadow *shadow, const struct run *run,
			  uint32_t at, struct firing *out)
{
	const struct slot *slot = &run->slots[at];
	uint32_t tag = slot_tag(slot), count = run_note_slots(run, at);
	if (!count)
		return 1;
	if (tag_note_type(tag) == NOTE_SNAPSHOT)
		*out = (struct firing){ .fact = { .kind = CONTROL_SNAPSHOT,
						  .ticks = run_ticks_at(run, slot) } };
	else if (tag_ends_calls(tag) && shadow_owns(shadow, run_note_word(run, at, 0)))
		end_calls(triggers, shadow, TAG_EXIT, run_note_word(run, at, 0),
			  run_ticks_at(run, slot), out);
	else
		shadow_take_note(shadow, run, at);
	return count;
}

static uint32_t next_of_interest(const struct triggers *triggers, const struct shadow *shadow,
				 const struct run *run, uint32_t at)
{
	const uint64_t innermost =
		shadow->frames.count ? vec_last(&shadow->frames)->sp : UINT64_MAX;
	for (; at < run->count; at++) {
		uint32_t tag = slot_tag(&run->slots[at]);
		if (tag_kind(tag) == TAG_NOTE || slot_sp(&run->slots[at]) >= innermost ||
		    threshold_of(triggers, tag_function(tag)))
			break;
	}
	return at;
}

bool triggers_scan(struct triggers *triggers, struct watch *watch, const struct run *run,
		   uint32_t *at, struct firing *out)
{
	*out = (struct firing){ 0 };
	while (!out->fact.kind &&
	       (*at = next_of_interest(triggers, &watch->shadow, run, *at)) < run->count) {
		uint32_t tag = slot_tag(&run->slots[*at]);
		if (tag_is_call(tag))
			take_call(triggers, &watch->shadow, run, &run->slots[(*at)++], tag, out);
		else
			*at += take_note(triggers, &watch->shadow, run, *at, out);
	}
	return out->fact.kind;
}

void triggers_free(struct triggers *triggers)
{
	vec_free(&triggers->thresholds);
	map_free(&triggers->elsewhere);
}
