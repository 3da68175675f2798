#include "record/flight/triggers.h"

/* Counts the call for each trigger of its function. Returns the one that it fires, or NULL. */
static struct trigger_state *judge(struct triggers *triggers, uint32_t id, uint64_t duration)
{
	struct trigger_state *found = NULL;
	vec_each (index, &triggers->by_function.items[id]) {
		struct trigger_state *state = &triggers->states.items[*index];
		bool fires = (double)duration > (double)state->ns * triggers->ticks_per_ns;
		state->calls++;
		state->fired += fires;
		state->longest = MAX(state->longest, duration);
		if (fires && (!found || state->ns > found->ns))
			found = state;
	}
	return found;
}

static void end(struct sink *sink, const struct call *call)
{
	struct triggers *triggers = (struct triggers *)sink;
	uint32_t id = live_function_id(&triggers->live, call->function);
	uint64_t start = call->end - call->duration;
	/* A coroutine that changes threads can be read out of order, and get a negative duration.
	 * A call that was open at a pause has none. */
	if (!triggers_are_on(triggers, id) || !call_is_whole(call) || (int64_t)call->duration < 0 ||
	    start < triggers->begin_ticks ||
	    control_log_last_off(triggers->control_log, CONTROL_PAUSE, triggers->process,
				 call->end) > start)
		return;
	const struct trigger_state *state = judge(triggers, id, call->duration);
	if (!state)
		return;
	struct firing firing = { { CONTROL_TRIGGER, id, call->end, call->duration },
				 start,
				 (uint32_t)(state - triggers->states.items) };
	/* Of a trigger's slow calls that end at once, the outermost comes last and wins. */
	if (triggers->firings.count && vec_last(&triggers->firings)->event.ticks == call->end &&
	    vec_last(&triggers->firings)->trigger == firing.trigger)
		triggers->firings.count--;
	vec_push(&triggers->firings, firing);
}

void triggers_init(struct triggers *triggers, const struct control_log *control_log)
{
	triggers->sink = (struct sink){ .end = end };
	triggers->live =
		(struct live_engine){ .objects = control_log->objects, .sink = &triggers->sink };
	triggers->control_log = control_log;
}

uint32_t triggers_add(struct triggers *triggers, uint64_t ns)
{
	vec_push(&triggers->states, (struct trigger_state){ .ns = ns });
	return (uint32_t)triggers->states.count - 1;
}

void triggers_watch(struct triggers *triggers, uint32_t trigger, uint32_t id)
{
	vec_extend(&triggers->by_function, (size_t)id + 1);
	vec_push(&triggers->by_function.items[id], trigger);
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
		    !triggers_are_on(triggers, tag_function(tag)))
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
	triggers->process = run->owner->process;
	if (live_decode(live, thread, &relevant))
		live_feed(live);
	size_t in_order = triggers->firings.count;
	for (const struct slot *slot = relevant.slots; slot < relevant.slots + relevant.count;
	     slot++)
		if (slot_tag(slot) == tag_make_note(NOTE_SNAPSHOT, 0))
			vec_push(&triggers->firings,
				 (struct firing){ .event = { .kind = CONTROL_SNAPSHOT,
							     .ticks = run_ticks_at(run, slot) } });
	if (triggers->firings.count > in_order)
		vec_sort(&triggers->firings, compare_firings);
}

void triggers_end_calls(struct triggers *triggers, struct live_thread *thread, uint64_t ticks)
{
	triggers->firings.count = 0;
	if (!thread->live)
		return;
	struct engine *engine = triggers->live.engine;
	struct stack *stack = engine_thread(engine, thread->number)->current;
	if (!stack)
		return;
	triggers->process = stack->process;
	stack_unwind(engine, stack, 0, MAX(ticks, thread->ticks));
}

void triggers_free(struct triggers *triggers)
{
	live_engine_free(&triggers->live);
	vec_each (list, &triggers->by_function)
		vec_free(list);
	vec_free(&triggers->by_function);
	vec_free(&triggers->states);
	vec_free(&triggers->relevant);
	vec_free(&triggers->firings);
}
