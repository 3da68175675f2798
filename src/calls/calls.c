/* Drives a reader, and closes what is still open at a gap and at the end. */
#include "calls/calls.h"

#include "base/units.h"
#include "calls/mark_notes.h"
#include "calls/notes.h"
#include "calls/preprocessor.h"
#include "calls/rules.h"
#include "calls/stack_map.h"

enum { BATCHES_PER_PROGRESS = 1024 };

static struct thread_state *prepare(struct engine *engine, uint32_t thread)
{
	vec_extend(&engine->activity, engine->trace->catalog->functions.count);
	vec_extend(&engine->doubt_marks, engine->activity.count);
	vec_extend(&engine->threads, (size_t)thread + 1);
	struct thread_state *state = &engine->threads.items[thread];
	if (!state->own) {
		state->current = state->own = stack_create(engine, STACK_THREAD, thread);
		state->own->high = UINT64_MAX; /* until a note tells */
	}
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
	uint64_t end = thread->exited ? thread->end : MAX(thread->end, process->end);
	if (engine->editor)
		end = editor_finish_thread(engine, number, end);
	marks_end_spans(engine, number, end);
	if (!stack || !stack->depth || thread->exited)
		return;
	if (engine->replay->open_stacks.count < OPEN_STACK_LIMIT)
		keep_open_stack(stack, engine->replay);
	if (process->ending == ENDING_RUNNING)
		stack_cut(engine, stack, end);
	else
		stack_unwind(engine, stack, 0, MAX(end, stack->last_time));
}

static void finish_suspended(struct engine *engine, struct stack *stack)
{
	if (engine->threads.items[stack->thread].past_window ||
	    engine->trace->processes.items[stack->process].ending == ENDING_RUNNING)
		stack_cut(engine, stack, 0);
	else
		stack_unwind(engine, stack, 0, stack->last_time);
}

static void add_warnings(const struct engine *engine)
{
	const struct trace *trace = engine->trace;
	/* These come with any recording that begins in the middle of a program. */
	bool expected = trace->toggles.count || trace->options.ring_size || trace->options.attached;
	if (engine->unmatched_exits && !expected)
		trace_warn(engine->trace, "%s call%s ended whose start was not seen; not counted",
			   units_count(engine->unmatched_exits).text,
			   plural(engine->unmatched_exits));
	if (engine->folded_tail_calls)
		trace_warn(
			engine->trace,
			"a chain of tail calls is longer than %d: past that, each call is counted "
			"but ends at its own tail call",
			TAIL_CHAIN_LIMIT);
}

static void engine_free(struct engine *engine)
{
	editor_free(engine);
	places_free(engine);
	notes_free(engine);
	marks_free(engine);
	vec_each (stack, &engine->stacks) {
		free((*stack)->frames);
		free(*stack);
	}
	vec_free(&engine->stacks);
	vec_free(&engine->threads);
	vec_free(&engine->activity);
	vec_free(&engine->doubt_marks);
	map_free(&engine->parked_activity);
}

bool calls_replay(struct trace *trace, struct sink *sink, struct replay *replay, struct error *err)
{
	struct engine engine = { .trace = trace, .sink = sink, .replay = replay };
	rule_set *apply = replay->rules ? replay->rules : rules_apply;
	struct batch batch;
	editor_create(&engine);
	for (uint64_t batches = 1;
	     !engine.too_deep && !replay->stopped && trace->ops->peek(trace, &batch); batches++) {
		struct thread_state *state = prepare(&engine, batch.thread);
		if (batch.after_gap)
			close_at_gap(&engine, batch.thread);
		size_t taken = engine.editor ? editor_apply(&engine, apply, &batch)
					     : apply(&engine, &batch);
		if (batch.inherited)
			mark_inherited(state->own);
		trace->ops->consume(trace, taken);
		if (batch.ends_thread && taken == batch.count && !state->own->depth)
			stack_shrink(&engine, state->own);
		if (replay->progress && batches % BATCHES_PER_PROGRESS == 0)
			replay->progress(trace);
	}
	if (!engine.too_deep && !replay->drops_open_calls) {
		for (uint32_t thread = 0; thread < engine.threads.count; thread++)
			if (engine.threads.items[thread].own)
				finish_thread(&engine, thread);
		vec_each (stack, &engine.stacks)
			finish_suspended(&engine, *stack);
		add_warnings(&engine);
	}
	engine_free(&engine);
	if (trace->failure.kind) {
		*err = trace->failure;
		return false;
	}
	if (engine.coroutines > COROUTINE_LIMIT)
		return fail(err, ERROR_LIMIT, "%s has more than the limit of %s coroutine stacks",
			    trace->path, units_count(COROUTINE_LIMIT).text);
	return !engine.too_deep ||
	       fail(err, ERROR_LIMIT, "%s has more calls open at once than the limit of %s",
		    trace->path, units_count(CALL_DEPTH_LIMIT).text);
}
