/* A batch is cut into parts that no edge of the window and no switch falls into. */
#include "calls/preprocessor.h"

#include "calls/compensate.h"
#include "calls/mark_notes.h"
#include "calls/toggles.h"

struct editor {
	uint64_t from, to;
	uint64_t now; /* some time in the current part, on the trace's clock */
	struct toggles toggles;
	struct compensator compensator;
};

void editor_create(struct engine *engine)
{
	const struct replay *replay = engine->replay;
	struct trace *trace = engine->trace;
	if (!replay->from && !replay->to && !replay->compensate && !trace->toggles.count)
		return;
	struct editor *editor = engine->editor = xcalloc(1, sizeof *editor);
	editor->from = replay->from;
	editor->to = replay->to ? replay->to : UINT64_MAX;
	toggles_init(&editor->toggles, trace);
	if (trace->ops->narrow && (replay->from || replay->to))
		trace->ops->narrow(trace, editor->from, editor->to);
}

/* A moment since the stack's last event, on the clock of the thread that runs on it. */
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

/* To the sink, the open calls begin now. */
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

/* Their ends will not be seen, and they can no longer be taken for anyone's caller. */
static void abandon_dropped_calls(struct engine *engine, struct stack *stack, uint64_t until)
{
	for (struct frame *frame = stack->frames + 1; frame <= stack_top(stack); frame++) {
		uint32_t function = catalog_code_of(engine->trace->catalog, frame->function);
		if (toggles_went_off(&engine->editor->toggles, false, function, stack->next_toggle,
				     until) == UINT64_MAX)
			continue;
		frame->sp = 0;
		frame->flags |= CALL_CUT;
		if (frame->chain)
			frame[-1].state = FRAME_TAILED_OUT;
	}
}

static void pass_toggles(struct engine *engine, struct stack *stack, uint64_t until, bool running)
{
	const struct toggles *toggles = &engine->editor->toggles;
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
	const struct editor *editor = engine->editor;
	if (stack->muted && editor->now >= editor->from) {
		pass_toggles(engine, stack, editor->from, running);
		unmute(engine, stack,
		       running ? on_its_clock(engine, stack, editor->from) : stack->last_time);
	}
	pass_toggles(engine, stack, editor->now, running);
}

void editor_resume(struct engine *engine, struct stack *stack)
{
	catch_up(engine, stack, false);
}

uint64_t editor_finish_thread(struct engine *engine, uint32_t thread, uint64_t time)
{
	struct editor *editor = engine->editor;
	struct thread_state *state = &engine->threads.items[thread];
	if (state->past_window)
		return 0;
	editor->now = MIN(time, editor->to);
	if (state->current)
		catch_up(engine, state->current, true);
	uint64_t end =
		on_its_clock(engine, state->current ? state->current : state->own, editor->now);
	state->past_window = time >= editor->to;
	if (state->past_window)
		marks_end_spans(engine, thread, end);
	if (state->past_window && state->current)
		stack_cut(engine, state->current, end);
	return end;
}

static bool is_switched_off(const struct editor *editor, const struct event *event, bool paused)
{
	return event->kind != EVENT_NOTE &&
	       (paused || (editor->toggles.of_functions &&
			   toggles_is_off(&editor->toggles, false, event->function, event->time)));
}

/* A tail call that led to this event has led out of sight. */
static void pass_over(struct thread_state *state, const struct event *event)
{
	struct frame *top = state->current ? stack_top(state->current) : NULL;
	if (top && top->sp == event->sp && top->state != FRAME_RUNNING)
		top->state = FRAME_TAILED_OUT;
	state->site = NULL;
}

static size_t apply_part(struct engine *engine, rule_set *rules, const struct batch *part)
{
	struct compensator *compensator = &engine->editor->compensator;
	if (!engine->replay->compensate)
		return rules(engine, part);
	struct batch earlier = compensate_batch(compensator, engine, part);
	size_t taken = rules(engine, &earlier);
	compensate_commit(compensator, engine, part, taken);
	return taken;
}

static size_t part_length(const struct editor *editor, const struct batch *rest, bool paused)
{
	uint64_t last = MIN(toggles_next(&editor->toggles, editor->now) - 1,
			    (editor->now < editor->from ? editor->from : editor->to) - 1);
	size_t length = 0;
	while (length < rest->count && rest->events[length].time <= last &&
	       !is_switched_off(editor, &rest->events[length], paused))
		length++;
	return length;
}

static void count_events(struct engine *engine, const struct batch *part, size_t count)
{
	for (size_t i = 0;
	     !part->inherited && engine->editor->now >= engine->editor->from && i < count; i++)
		engine->replay->events_seen += part->events[i].kind != EVENT_NOTE;
}

size_t editor_apply(struct engine *engine, rule_set *rules, const struct batch *batch)
{
	struct editor *editor = engine->editor;
	struct thread_state *state = &engine->threads.items[batch->thread];
	for (size_t done = 0; done < batch->count && !engine->too_deep;) {
		struct batch part = *batch;
		part.events += done;
		part.count -= done;
		editor->now = part.events->time;
		if (editor->now >= editor->to || state->past_window) {
			editor_finish_thread(engine, batch->thread, editor->now);
			break;
		}
		if (state->current)
			catch_up(engine, state->current, true);
		part.count = part_length(
			editor, &part,
			toggles_is_off(&editor->toggles, true, state->own->process, editor->now));
		if (!part.count) {
			pass_over(state, &batch->events[done++]);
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

void editor_free(struct engine *engine)
{
	if (!engine->editor)
		return;
	toggles_free(&engine->editor->toggles);
	compensate_free(&engine->editor->compensator);
	free(engine->editor);
}
