/* A batch is cut into parts, at each edge of the window and at each toggle. */
#include "calls/preprocessor.h"

#include "calls/activity.h"
#include "calls/compensate.h"
#include "calls/mark_notes.h"
#include "calls/toggles.h"

struct preprocessor {
	uint64_t from, to;
	uint64_t now; /* some time in the current part, on the trace's clock */
	struct toggles toggles;
	struct compensator compensator;
};

void preprocessor_create(struct engine *engine)
{
	const struct replay *replay = engine->replay;
	struct trace *trace = engine->trace;
	if (!replay->from && !replay->to && !replay->compensate && !trace->toggles.count)
		return;
	struct preprocessor *preprocessor = engine->preprocessor = xcalloc(1, sizeof *preprocessor);
	preprocessor->from = replay->from;
	preprocessor->to = replay->to ? replay->to : UINT64_MAX;
	toggles_init(&preprocessor->toggles, trace);
	if (trace->ops->narrow && (replay->from || replay->to))
		trace->ops->narrow(trace, preprocessor->from, preprocessor->to);
}

/* Converts a time to the compensated clock of the stack's thread, no earlier than its last event.
 */
static uint64_t on_its_clock(const struct engine *engine, const struct stack *stack, uint64_t time)
{
	return MAX(time - MIN(time, engine->threads.items[stack->thread].saved), stack->last_time);
}

static void renew_lease(struct lease *lease, const struct stack *stack, uint64_t start)
{
	if (lease->stack == stack && lease->depth && lease->depth <= stack->depth &&
	    stack->frames[lease->depth].start == lease->start)
		lease->start = start;
}

/* The window begins: the sink is told of the open calls as if they were entered now. */
static void unmute(struct engine *engine, struct stack *stack, uint64_t time)
{
	struct sink *sink = engine->sink;
	uint64_t start = time - stack->suspended;
	bool leased = false;
	for (uint32_t i = 1; i <= stack->depth; i++)
		leased |= !stack->frames[i].near;
	renew_lease(&engine->threads.items[stack->thread].signal_lease, stack, start);
	for (size_t i = 0; leased && i < engine->stacks.count; i++)
		renew_lease(&engine->stacks.items[i]->lease, stack, start);
	for (struct frame *frame = stack->frames + 1; frame <= stack_top(stack); frame++) {
		frame->start = start;
		frame->callees = 0;
		frame->flags |= CALL_INHERITED;
		if (sink->begin)
			frame->node =
				sink->begin(sink, stack->thread, frame[-1].node, frame->function);
		if (sink->begin && sink->started)
			sink->started(sink, stack->thread, stack_coroutine(stack), frame->node,
				      time);
	}
	stack->muted = false;
	stack->last_time = time;
}

/* Marks a call whose end will not be seen, and the calls that led to it by tail calls and so end
 * with it. They must not be taken for the callers of later events, nor count as latencies. */
static void abandon_chain(struct frame *last)
{
	for (struct frame *frame = last; frame >= last - last->chain; frame--) {
		frame->sp = 0;
		frame->flags |= CALL_CUT;
	}
}

static void abandon_dropped_calls(struct engine *engine, struct stack *stack, uint64_t until)
{
	for (struct frame *frame = stack->frames + 1; frame <= stack_top(stack); frame++) {
		uint32_t function = catalog_code_of(engine->trace->catalog, frame->function);
		if (toggles_went_off(&engine->preprocessor->toggles, false, function,
				     stack->next_toggle, until) == UINT64_MAX)
			continue;
		abandon_chain(frame);
	}
}

static void apply_toggles(struct engine *engine, struct stack *stack, uint64_t until, bool running)
{
	const struct toggles *toggles = &engine->preprocessor->toggles;
	if (stack->next_toggle > until)
		return;
	uint64_t pause = toggles_went_off(toggles, true, stack->process, stack->next_toggle, until);
	if (pause != UINT64_MAX && running)
		marks_end_spans(engine, stack->thread, on_its_clock(engine, stack, pause));
	if (pause != UINT64_MAX)
		stack_cut(engine, stack, running ? on_its_clock(engine, stack, pause) : 0);
	else if (toggles->of_functions)
		abandon_dropped_calls(engine, stack, until);
	stack->next_toggle = toggles_next(toggles, until);
}

static void catch_up(struct engine *engine, struct stack *stack, bool running)
{
	const struct preprocessor *preprocessor = engine->preprocessor;
	if (stack->muted && preprocessor->now >= preprocessor->from) {
		apply_toggles(engine, stack, preprocessor->from, running);
		unmute(engine, stack,
		       running ? on_its_clock(engine, stack, preprocessor->from)
			       : stack->last_time);
	}
	apply_toggles(engine, stack, preprocessor->now, running);
}

void preprocessor_resume(struct engine *engine, struct stack *stack)
{
	catch_up(engine, stack, false);
}

uint64_t preprocessor_finish_thread(struct engine *engine, uint32_t thread, uint64_t time)
{
	struct preprocessor *preprocessor = engine->preprocessor;
	struct thread_state *state = &engine->threads.items[thread];
	if (state->past_window)
		return 0;
	preprocessor->now = MIN(time, preprocessor->to);
	if (state->current)
		catch_up(engine, state->current, true);
	uint64_t end = on_its_clock(engine, state->current ? state->current : state->own,
				    preprocessor->now);
	state->past_window = time >= preprocessor->to;
	if (state->past_window)
		marks_end_spans(engine, thread, end);
	if (state->past_window && state->current)
		stack_cut(engine, state->current, end);
	return end;
}

static bool is_toggled_off(const struct preprocessor *preprocessor, const struct event *event,
			   bool paused)
{
	return event->kind != EVENT_NOTE &&
	       (paused ||
		(preprocessor->toggles.of_functions && event_has_function(event) &&
		 toggles_is_off(&preprocessor->toggles, false, event->function, event->time)));
}

/* Skips an event of a function that is off. Its sleds are about to go off, so a tail call
 * that led to it may never be seen to end. */
static void skip_event(struct thread_state *state, const struct event *event)
{
	struct frame *top = state->current ? stack_top(state->current) : NULL;
	if (top && top->sp == event->sp && top->state != FRAME_RUNNING)
		abandon_chain(top);
	state->site = NULL;
}

static size_t apply_part(struct engine *engine, rule_set *rules, const struct batch *part)
{
	struct compensator *compensator = &engine->preprocessor->compensator;
	if (!engine->replay->compensate)
		return activity_apply(engine, rules, part, part->events);
	struct batch earlier = compensate_batch(compensator, engine, part);
	size_t taken = activity_apply(engine, rules, &earlier, part->events);
	compensate_commit(compensator, engine, part, taken);
	return taken;
}

static size_t part_length(const struct preprocessor *preprocessor, const struct batch *rest,
			  bool paused)
{
	uint64_t last = MIN(
		toggles_next(&preprocessor->toggles, preprocessor->now) - 1,
		(preprocessor->now < preprocessor->from ? preprocessor->from : preprocessor->to) -
			1);
	size_t length = 0;
	while (length < rest->count && rest->events[length].time <= last &&
	       !is_toggled_off(preprocessor, &rest->events[length], paused))
		length++;
	return length;
}

static void count_events(struct engine *engine, const struct batch *part, size_t count)
{
	for (size_t i = 0; !part->inherited &&
			   engine->preprocessor->now >= engine->preprocessor->from && i < count;
	     i++)
		engine->replay->events_seen += event_has_function(&part->events[i]);
}

size_t preprocessor_apply(struct engine *engine, rule_set *rules, const struct batch *batch)
{
	struct preprocessor *preprocessor = engine->preprocessor;
	struct thread_state *state = &engine->threads.items[batch->thread];
	for (size_t done = 0; done < batch->count && !engine->over_limit;) {
		struct batch part = *batch;
		part.events += done;
		part.count -= done;
		preprocessor->now = part.events->time;
		if (preprocessor->now >= preprocessor->to || state->past_window) {
			preprocessor_finish_thread(engine, batch->thread, preprocessor->now);
			break;
		}
		if (state->current)
			catch_up(engine, state->current, true);
		part.count = part_length(preprocessor, &part,
					 toggles_is_off(&preprocessor->toggles, true,
							state->own->process, preprocessor->now));
		if (!part.count) {
			skip_event(state, &batch->events[done++]);
			continue;
		}
		size_t taken = apply_part(engine, rules, &part);
		count_events(engine, &part, taken);
		done += taken;
		if (taken < part.count)
			return done;
	}
	return batch->count;
}

void preprocessor_free(struct engine *engine)
{
	if (!engine->preprocessor)
		return;
	toggles_free(&engine->preprocessor->toggles);
	compensate_free(&engine->preprocessor->compensator);
	free(engine->preprocessor);
}
