#include "calls/activity.h"

static bool is_wanted(const struct engine *engine)
{
	return engine->sink->spent && engine->trace->activity;
}

static struct activity_cursor *cursor_of(struct engine *engine, uint32_t thread, uint64_t time)
{
	struct thread_state *state = &engine->threads.items[thread];
	if (!state->activity) {
		state->activity = xmalloc(sizeof *state->activity);
		activity_open(engine->trace, thread, time, state->activity);
	}
	return state->activity;
}

/* A call whose sleds went off has ended at its last event. */
static const struct frame *owner_of(const struct stack *stack)
{
	const struct frame *frame = stack_top(stack);
	while (frame > stack->frames && frame->flags & CALL_CUT)
		frame--;
	return frame > stack->frames && !stack->muted ? frame : NULL;
}

/* Tells the sink of the time from `from` to `to`, but for what it has been told already. */
static void deliver(struct engine *engine, const struct stack *stack, uint64_t from, uint64_t to,
		    bool in_tracer)
{
	struct thread_state *state = &engine->threads.items[stack->thread];
	struct activity_cursor *cursor = cursor_of(engine, stack->thread, from);
	/* Compensation takes the runtime's own work out of the calls, whatever the thread's state.
	 */
	const struct frame *owner =
		in_tracer && engine->replay->compensate ? NULL : owner_of(stack);
	from = MAX(from, state->accounted);
	state->accounted = MAX(from, to);
	for (;; activity_next(cursor)) {
		struct spent_time spent = { .stretch = cursor->stretch,
					    .in_tracer = in_tracer,
					    .is_coarse = engine->trace->options.resolution };
		struct stretch *part = &spent.stretch;
		if (part->end > to || part->end <= from)
			part->place = NO_PLACE;
		else if (in_tracer && part->place != NO_PLACE)
			part->place = TRACERS_PLACE;
		part->start = MAX(part->start, from);
		part->end = MIN(part->end, to);
		if (owner && (part->place != NO_PLACE ||
			      (part->start < part->end && part->state != STATE_RUNNING))) {
			spent.function = owner->function;
			spent.node = owner->node;
			spent.thread = stack->thread;
			spent.stack = stack_coroutine(stack);
			engine->sink->spent(engine->sink, &spent);
		}
		if (cursor->stretch.end > to || cursor->stretch.end == UINT64_MAX)
			return;
	}
}

void activity_catch_up(struct engine *engine, struct stack *stack, uint64_t time)
{
	const struct thread_state *state = &engine->threads.items[stack->thread];
	if (is_wanted(engine) && stack == state->current && time > stack->last_time)
		deliver(engine, stack, stack->last_time + state->saved, time + state->saved, false);
}

/* Whether the time before the event is going to be set apart (unassigned.h), or may yet be. */
static bool is_doubtful(const struct engine *engine, const struct stack *stack,
			const struct event *event)
{
	const struct frame *top = owner_of(stack);
	if (!engine->replay->sets_doubt_apart || !top)
		return false;
	if (event->kind == EVENT_NOTE)
		return !top->sp || top->state == FRAME_TAILED_OUT;
	return stack_holds(stack, event->sp) &&
	       (event->sp > top->sp || (event->sp == top->sp && top->state == FRAME_TAILED_OUT));
}

static bool ends_tracers_work(const struct batch *batch, const struct event *event)
{
	return event->kind == EVENT_NOTE && batch->notes[event->function].type == NOTE_BUSY_END;
}

/* The first event from `first` on that comes after something that the sink must be told of. */
static size_t next_cut(const struct stretch *stretch, const struct event *times, size_t first,
		       size_t count)
{
	if (stretch->state != STATE_RUNNING)
		return first;
	while (first < count) {
		size_t middle = (first + count) / 2;
		if (times[middle].time < stretch->end)
			first = middle + 1;
		else
			count = middle;
	}
	return first;
}

static void account_before(struct engine *engine, const struct batch *batch,
			   const struct event *times, size_t index)
{
	const struct thread_state *state = &engine->threads.items[batch->thread];
	const struct stack *stack = state->current ? state->current : state->own;
	const struct event *event = &batch->events[index];
	uint64_t from = index ? times[index - 1].time : stack->last_time + state->saved;
	if (!is_doubtful(engine, stack, event))
		deliver(engine, stack,
			index && !engine->replay->compensate ? stack->last_time : from,
			times[index].time, ends_tracers_work(batch, event));
}

size_t activity_apply(struct engine *engine, rule_set *rules, const struct batch *batch,
		      const struct event *times)
{
	if (!is_wanted(engine) || !batch->count)
		return rules(engine, batch);
	const struct activity_cursor *cursor = cursor_of(engine, batch->thread, times->time);
	size_t done = 0;
	while (done < batch->count && !engine->over_limit) {
		account_before(engine, batch, times, done);
		struct batch part = *batch;
		part.events += done;
		part.count = next_cut(&cursor->stretch, times, done + 1, batch->count) - done;
		size_t taken = rules(engine, &part);
		done += taken;
		if (taken < part.count)
			break;
	}
	return done;
}

void activity_free_thread(struct thread_state *state)
{
	if (state->activity)
		activity_close(state->activity);
	free(state->activity);
	state->activity = NULL;
}
