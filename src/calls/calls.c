/* The engine's life: feeding it, and closing what is still open at a gap and at the end. */
#include "calls/calls.h"

#include "base/units.h"
#include "calls/activity.h"
#include "calls/mark_notes.h"
#include "calls/notes.h"
#include "calls/preprocessor.h"
#include "calls/rules.h"
#include "calls/stack_map.h"
#include "calls/values/value_notes.h"

enum { BATCHES_PER_PROGRESS = 1024 };

void engine_fit_functions(struct engine *engine)
{
	vec_extend(&engine->open_counts, engine->trace->catalog->functions.count);
	vec_extend(&engine->last_unwinds, engine->open_counts.count);
}

struct thread_state *engine_thread(struct engine *engine, uint32_t thread)
{
	engine_fit_functions(engine);
	vec_extend(&engine->threads, (size_t)thread + 1);
	struct thread_state *state = &engine->threads.items[thread];
	if (!state->own) {
		state->current = state->own = stack_create(engine, STACK_THREAD, thread);
		state->own->high = UINT64_MAX; /* until NOTE_THREAD gives the bounds */
	}
	state->own->process = engine->trace->threads.items[thread].process;
	return state;
}

/* Any of the open calls may have ended in the gap, so none can be named as a caller after it. */
static void close_at_gap(struct engine *engine, uint32_t thread)
{
	struct thread_state *state = &engine->threads.items[thread];
	marks_end_spans(engine, thread, (state->current ? state->current : state->own)->last_time);
	if (state->current)
		stack_cut(engine, state->current, 0);
	stack_cut(engine, state->own, 0);
}

static void mark_inherited(struct stack *stack)
{
	for (struct frame *frame = stack_top(stack);
	     frame > stack->frames && !(frame->flags & CALL_INHERITED); frame--)
		frame->flags |= CALL_INHERITED;
}

static void keep_open_stack(const struct stack *stack, struct replay *replay)
{
	struct open_stack open = { .thread = stack->thread, .depth = stack->depth };
	for (const struct frame *frame = stack_top(stack); frame > stack->frames; frame--) {
		if (!open.count || frame->function != frame[1].function) {
			if (open.count == OPEN_STACK_SHOWN)
				break;
			open.functions[open.count++] = frame->function;
		}
		open.repeats[open.count - 1]++;
	}
	vec_push(&replay->open_stacks, open);
}

/* A thread that was not seen to exit lives as long as its process. */
static void finish_thread(struct engine *engine, uint32_t number)
{
	const struct trace_thread *thread = &engine->trace->threads.items[number];
	const struct trace_process *process = &engine->trace->processes.items[thread->process];
	struct stack *stack = engine->threads.items[number].current;
	if (thread->cut_short)
		close_at_gap(engine, number);
	uint64_t end = thread->exited ? thread->end : MAX(thread->end, process->end);
	if (engine->preprocessor)
		end = preprocessor_finish_thread(engine, number, end);
	marks_end_spans(engine, number, end);
	if (!stack || !stack->depth || thread->exited)
		return;
	if (engine->replay->open_stacks.count < OPEN_STACK_LIMIT)
		keep_open_stack(stack, engine->replay);
	if (process->ending == ENDING_RUNNING)
		stack_cut(engine, stack, end);
	else
		stack_abandon(engine, stack, MAX(end, stack->last_time));
}

static void finish_suspended(struct engine *engine, struct stack *stack)
{
	if (engine->threads.items[stack->thread].past_window ||
	    engine->trace->processes.items[stack->process].ending == ENDING_RUNNING)
		stack_cut(engine, stack, 0);
	else
		stack_abandon(engine, stack, stack->last_time);
}

void engine_end_calls(struct engine *engine)
{
	engine->coarse_from = engine->trace->hold_ups.count ? 0 : UINT64_MAX;
	for (uint32_t thread = 0; thread < engine->threads.count; thread++)
		if (engine->threads.items[thread].own)
			finish_thread(engine, thread);
	vec_each (stack, &engine->stacks)
		finish_suspended(engine, *stack);
}

void engine_add_warnings(const struct engine *engine, struct trace *trace)
{
	/* Exits without entries are normal in a recording that begins in the middle of a program.
	 */
	bool expected = trace->toggles.count || trace->options.ring_size ||
			trace->options.attached || trace->options.delay;
	if (engine->unmatched_exits && !expected)
		trace_warn(trace, "%s call%s ended whose start was not seen; not counted",
			   units_count(engine->unmatched_exits).text,
			   plural(engine->unmatched_exits));
	if (engine->folded_tail_calls)
		trace_warn(
			trace,
			"a chain of tail calls is longer than %d: past that, each call is counted "
			"but ends at its own tail call",
			TAIL_CHAIN_LIMIT);
}

struct engine *engine_create(struct trace *trace, struct sink *sink, struct replay *replay)
{
	struct engine *engine = xmalloc(sizeof *engine);
	*engine = (struct engine){
		.trace = trace, .sink = sink, .replay = replay, .coarse_from = UINT64_MAX
	};
	vec_reserve(&engine->threads, trace->threads.count); /* growing could take twice the room */
	preprocessor_create(engine);
	return engine;
}

static uint64_t coarse_from(const struct trace *trace, const struct batch *batch)
{
	if (!trace->hold_ups.count || !batch->count)
		return UINT64_MAX;
	struct time_window span = { batch->events->time, batch->events[batch->count - 1].time + 1 };
	return trace_held_up_ns(trace, span, false) ? 0 : trace->options.resolution;
}

size_t engine_feed(struct engine *engine, const struct batch *batch)
{
	rule_set *rules = engine->replay->rules ? engine->replay->rules : rules_apply;
	struct thread_state *state = engine_thread(engine, batch->thread);
	engine->coarse_from = coarse_from(engine->trace, batch);
	if (batch->after_gap)
		close_at_gap(engine, batch->thread);
	size_t taken = engine->preprocessor ? preprocessor_apply(engine, rules, batch)
					    : activity_apply(engine, rules, batch, batch->events);
	if (batch->inherited)
		mark_inherited(state->own);
	if (batch->ends_thread && taken == batch->count && !state->own->depth) {
		stack_shrink(engine, state->own);
		activity_free_thread(state);
	}
	return taken;
}

void engine_forget_thread(struct engine *engine, uint32_t thread)
{
	struct thread_state *state = engine_thread(engine, thread);
	struct stack *own = state->own;
	close_at_gap(engine, thread);
	stack_shrink(engine, own);
	own->low = own->last_time = own->suspended = 0;
	own->high = UINT64_MAX;
	*state = (struct thread_state){
		.own = own, .current = own, .spans = state->spans, .results = state->results
	};
}

bool engine_finish(struct engine *engine, struct error *err)
{
	if (engine->coroutines > COROUTINE_LIMIT)
		return fail(err, ERROR_LIMIT, "%s has more than the limit of %s coroutine stacks",
			    engine->trace->path, units_count(COROUTINE_LIMIT).text);
	if (engine->over_limit)
		return fail(err, ERROR_LIMIT, "%s has more calls open at once than the limit of %s",
			    engine->trace->path, units_count(CALL_DEPTH_LIMIT).text);
	if (engine->replay->drops_open_calls)
		return true;
	engine_end_calls(engine);
	engine_add_warnings(engine, engine->trace);
	return true;
}

void engine_destroy(struct engine *engine)
{
	preprocessor_free(engine);
	stack_map_free(engine);
	notes_free(engine);
	marks_free(engine);
	value_notes_free(engine);
	vec_each (state, &engine->threads)
		activity_free_thread(state);
	vec_each (stack, &engine->stacks) {
		free((*stack)->frames);
		free(*stack);
	}
	vec_free(&engine->stacks);
	vec_free(&engine->threads);
	vec_free(&engine->open_counts);
	vec_free(&engine->last_unwinds);
	vec_free(&engine->split_ends);
	map_free(&engine->parked_counts);
	map_free(&engine->unassigned);
	free(engine);
}

/* Leaves the rest of the batch until the other threads have caught up. */
static void cut_at_horizon(struct batch *batch)
{
	size_t count = 0;
	while (count < batch->count && batch->events[count].time <= batch->horizon)
		count++;
	batch->ends_thread &= count == batch->count;
	batch->count = count;
}

bool calls_replay(struct trace *trace, struct sink *sink, struct replay *replay, struct error *err)
{
	struct engine *engine = engine_create(trace, sink, replay);
	struct batch batch;
	for (uint64_t batches = 1;
	     !engine->over_limit && !replay->stopped && trace->ops->peek(trace, &batch);
	     batches++) {
		if (replay->in_order)
			cut_at_horizon(&batch);
		trace->ops->consume(trace, engine_feed(engine, &batch));
		if (replay->progress && batches % BATCHES_PER_PROGRESS == 0)
			replay->progress(trace);
	}
	bool finished = engine_finish(engine, err);
	engine_destroy(engine);
	if (trace->failure.kind)
		*err = trace->failure;
	return finished && !trace->failure.kind;
}
