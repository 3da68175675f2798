#include "record/flight/triggers.h"

static uint64_t threshold_of(const struct triggers *triggers, uint32_t id)
{
	return id < triggers->thresholds.count ? triggers->thresholds.items[id] : 0;
}

static void end(struct sink *sink, const struct call *call)
{
	struct triggers *triggers = (struct triggers *)sink;
	uint32_t id = live_function_id(&triggers->live, call->function);
	uint64_t threshold = threshold_of(triggers, id);
	/* A coroutine that changes threads can be read out of order, and get a negative duration.
	 */
	if (!threshold || !call_is_whole(call) ||
	    (double)(int64_t)call->duration < (double)threshold * triggers->ticks_per_ns)
		return;
	/* Of the slow calls that end at once, the outermost comes last and wins. */
	if (triggers->firings.count && vec_last(&triggers->firings)->event.ticks == call->end)
		triggers->firings.count--;
	vec_push(&triggers->firings,
		 (struct firing){ { CONTROL_TRIGGER, id, call->end, call->duration },
				  call->end - call->duration });
}

void triggers_init(struct triggers *triggers, const struct objects *objects)
{
	triggers->sink = (struct sink){ .end = end };
	triggers->live = (struct live_engine){ .objects = objects, .sink = &triggers->sink };
}

/* Saves the engine most of its work. On a thread's own stack, an event that lies below the previous
 * one that was kept can end no call that the engine knows of, so it matters only if it has a
 * trigger itself. */
static struct slot_run relevant_part(struct triggers *triggers, const struct thread_state *state,
				     const struct slot_run *run)
{
	const uint64_t low = state->own->low, size = state->own->high - low;
	bool one_stack = !triggers->live.engine->coroutines && !state->signal_lease.stack;
	vec_reserve(&triggers->relevant, run->count);
	struct slot *out = triggers->relevant.items;
	uint64_t floor = 0; /* above `low` */
	for (const struct slot *slot = run->slots; slot < run->slots + run->count; slot++) {
		uint32_t tag = slot_tag(slot);
		uint64_t height = slot_sp(slot) - low;
		if (height < floor && tag_is_call(tag) &&
		    !threshold_of(triggers, tag_function(tag)))
			continue;
		*out++ = *slot;
		one_stack &= tag_kind(tag) != TAG_NOTE || tag_note_type(tag) != NOTE_STACK;
		floor = one_stack && tag_is_call(tag) && height < size ? height : 0;
	}
	return (struct slot_run){ run->owner,
				  run->position,
				  run->ticks,
				  triggers->relevant.items,
				  (uint32_t)(out - triggers->relevant.items),
				  run->span };
}

static int compare_firings(const void *left, const void *right)
{
	return COMPARE(((const struct firing *)left)->event.ticks,
		       ((const struct firing *)right)->event.ticks);
}

void triggers_scan(struct triggers *triggers, struct live_thread *thread,
		   const struct slot_run *run)
{
	struct live_engine *live = &triggers->live;
	struct slot_run relevant =
		relevant_part(triggers, live_thread_state(live, thread, run->owner), run);
	triggers->firings.count = 0;
	if (live_decode(live, thread, &relevant))
		live_feed(live);
	for (const struct slot *slot = relevant.slots; slot < relevant.slots + relevant.count;
	     slot++)
		if (slot_tag(slot) == tag_make_note(NOTE_SNAPSHOT, 0))
			vec_push(&triggers->firings,
				 (struct firing){ .event = { .kind = CONTROL_SNAPSHOT,
							     .ticks = run_ticks_at(run, slot) } });
	vec_sort(&triggers->firings, compare_firings);
}

void triggers_free(struct triggers *triggers)
{
	live_engine_free(&triggers->live);
	vec_free(&triggers->thresholds);
	vec_free(&triggers->relevant);
	vec_free(&triggers->firings);
}
