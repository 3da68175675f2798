#include "calls/rules.h"

#include "calls/notes.h"
#include "calls/stack_map.h"
#include "calls/values/value_notes.h"
#include "trace/call_site.h"

/* A coroutine cannot move to another thread and back in less time than this. */
enum { HANDOVER_NS = 250 };

/* The lowest depth that an event can unwind to: a signal stack's addresses say nothing about
 * the frames that it interrupted. */
static uint32_t depth_floor(const struct stack *stack)
{
	return stack->signal_base ? stack->signal_base - 1 : 0;
}

/* Ends the calls that were entered below `sp`. */
static void unwind_below(struct engine *engine, struct stack *stack, uint64_t sp, uint64_t time)
{
	uint32_t depth = stack->depth, floor = depth_floor(stack);
	while (depth > floor && stack->frames[depth].sp < sp)
		depth--;
	stack_unwind(engine, stack, depth, time);
}

/* A C++ coroutine hands over to the next by a tail call, and is then suspended or finished. */
static ALWAYS_INLINE bool is_transfer(const struct engine *engine, uint32_t from, uint32_t to)
{
	const struct function *functions = engine->trace->catalog->functions.items;
	return unlikely(functions[from].resumes) && functions[to].resumes;
}

static void push(struct engine *engine, struct stack *stack, struct event entry, uint32_t function,
		 bool chained)
{
	struct frame_context context = frame_context_of(engine, stack);
	uint16_t chain = chained ? stack_top(stack)->chain + 1 : 0;
	bool transfers = chained && is_transfer(engine, stack_top(stack)->function, function);
	if (chain > TAIL_CHAIN_LIMIT || transfers) {
		frame_pop(&context, stack_top(stack), entry.time, 0);
		stack->depth--;
		chain--;
		engine->folded_tail_calls += !transfers;
	}
	if (!stack_grow(engine, stack))
		return;
	entry.function = function;
	frame_push(&context, stack_top(stack), &entry)->chain = chain;
	stack->depth++;
}

/* The frames that debug information infers between a caller and the entry that follows its call
 * site, or NULL. */
static const frame_vec *hidden_frames(const struct engine *engine, const struct site *site,
				      const struct frame *tail_caller)
{
	if (!site || !tail_caller)
		return site ? &site->frames : NULL;
	vec_each (link, &site->links)
		if (tail_caller->state == FRAME_ARRIVING &&
		    link->from == catalog_code_of(engine->trace->catalog, tail_caller->function))
			return &link->frames;
	return NULL;
}

static void apply_entry(struct engine *engine, struct stack *stack, const struct event *event,
			const struct site *site, bool starts_signal_stack)
{
	const struct frame *tail_caller = NULL;
	if (!starts_signal_stack) {
		unwind_below(engine, stack, event->sp, event->time);
		const struct frame *top = stack_top(stack);
		if (top->sp == event->sp &&
		    (top->state == FRAME_TAILED || top->state == FRAME_ARRIVING))
			tail_caller = top;
		else
			unwind_below(engine, stack, event->sp + 1, event->time);
	}
	const frame_vec *hidden = hidden_frames(engine, site, tail_caller);
	uint32_t shown = site && !tail_caller ? site->shown : event->function;
	size_t count = hidden ? hidden->count : 0;
	for (size_t i = 0; i <= count; i++)
		push(engine, stack, *event, i < count ? hidden->items[i] : shown, tail_caller || i);
}

static void apply_exit(struct engine *engine, struct stack *stack, const struct event *event)
{
	unwind_below(engine, stack, event->sp, event->time);
	struct frame *top = stack_top(stack);
	bool is_return = event->kind == EVENT_RETURN;
	if (top->sp != event->sp ||
	    (is_return ? top->state == FRAME_RUNNING
		       : top->function != event->function &&
				 catalog_code_of(engine->trace->catalog, top->function) !=
					 event->function)) {
		unwind_below(engine, stack, event->sp + 1, event->time);
		engine->unmatched_exits += !is_return;
	} else if (event->kind == EVENT_EXIT || is_return) {
		struct frame_context context = frame_context_of(engine, stack);
		for (unsigned left = top->chain + 1U; left; left--, stack->depth--) {
			value_notes_give_result(engine, stack, top);
			top = frame_pop(&context, top, event->time, 0);
		}
	} else {
		top->state = (uint8_t)event->kind;
	}
}

/* Any entry, exit or tail call, on whichever stack. */
static void apply_event(struct engine *engine, uint32_t thread, const struct event *event)
{
	struct thread_state *state = &engine->threads.items[thread];
	/* A signal handler can come between a site and its entry. */
	const struct site *site =
		state->site && state->site->entered == event->function ? state->site : NULL;
	bool in_handler = stack_map_is_signal_stack(state, event->sp);
	state->site = NULL;
	struct stack *stack = state->current ? state->current : state->own;
	if (!in_handler)
		stack = stack_map_find(engine, thread, event->sp);
	stack_map_switch(engine, thread, stack, event->time);

	if (stack->signal_base > stack->depth)
		stack->signal_base = 0;
	if (stack->signal_base && !in_handler)
		stack_unwind(engine, stack, depth_floor(stack), event->time);
	if (event->kind == EVENT_ENTRY) {
		uint32_t first = stack->depth + 1;
		apply_entry(engine, stack, event, site, in_handler && !stack->signal_base);
		if (in_handler && !stack->signal_base)
			stack->signal_base = first;
	} else if (!in_handler || stack->signal_base) {
		apply_exit(engine, stack, event);
	}
	if (stack->signal_base > stack->depth)
		stack->signal_base = 0;
	stack->last_time = event->time;
}

static void apply_exit_with_results(struct engine *engine, uint32_t thread,
				    const struct event *event)
{
	value_notes_begin_exit(&engine->threads.items[thread]);
	apply_event(engine, thread, event);
	value_notes_end_exit(&engine->threads.items[thread]);
}

static ALWAYS_INLINE bool is_callee(const struct frame *frame, const struct event *entry)
{
	return frame->sp - entry->sp - 1 < frame->near;
}

static ALWAYS_INLINE bool is_end(const struct frame *frame, const struct event *event)
{
	return frame->sp == event->sp && frame->function == event->function &&
	       event->kind != EVENT_NOTE;
}

static ALWAYS_INLINE bool is_watched_end(const struct frame *frame, const struct event *event)
{
	return event->kind == EVENT_RETURN && frame->sp == event->sp &&
	       frame->state == FRAME_WATCHED;
}

/* Whether `top` made a tail call into untraced code, and the event shows that its caller is
 * running again. Longer chains of tail calls are left to apply_event. */
static ALWAYS_INLINE bool is_back(const struct frame *top, const struct event *event)
{
	return top->state == FRAME_TAILED_OUT && !top->chain && event->sp >= top->sp &&
	       (event->kind == EVENT_ENTRY ? is_callee(top - 1, event) : is_end(top - 1, event));
}

/* Handles ordinary calls and returns, and stops at anything else. Nearly all time goes here. */
static const struct event *apply_plain(struct engine *engine, struct stack *stack,
				       const struct event *first, const struct event *end)
{
	struct frame *top = stack_top(stack);
	const struct frame *last = &stack->frames[stack->capacity - 1];
	const struct frame_context context = frame_context_of(engine, stack);
	const struct event *event = first;
	while (event < end) {
		if (event->kind == EVENT_ENTRY && likely(is_callee(top, event) && top < last)) {
			top = frame_push(&context, top, event);
		} else if ((event->kind == EVENT_EXIT && likely(is_end(top, event))) ||
			   is_watched_end(top, event)) {
			for (unsigned left = top->chain + 1U; left; left--)
				top = frame_pop(&context, top, event->time, 0);
		} else if (event->kind == EVENT_ENTRY && top->sp == event->sp &&
			   top->state == FRAME_TAILED && top->chain < TAIL_CHAIN_LIMIT &&
			   top < last && !is_transfer(engine, top->function, event->function)) {
			top = frame_push(&context, top, event);
			top->chain = top[-1].chain + 1;
		} else if (event->kind != EVENT_ENTRY && is_end(top, event)) {
			top->state = (uint8_t)event->kind;
		} else if (event > first && is_back(top, event) &&
			   !engine->replay->sets_doubt_apart) {
			top->flags |= CALL_END_UNSEEN;
			top = frame_pop(&context, top, event->time, event->time - event[-1].time);
			continue;
		} else {
			break;
		}
		event++;
	}
	stack->depth = (uint32_t)(top - stack->frames);
	if (event > first)
		stack->last_time = event[-1].time;
	return event;
}

/* A coroutine can move to another thread and back between two events of this one. Returns the
 * first event at which that may have happened without our having read it yet. */
static const struct event *first_unsure(const struct batch *batch, const struct stack *stack,
					const struct event *event)
{
	const struct event *end = batch->events + batch->count;
	uint64_t previous = stack->last_time;
	if (end[-1].time <= batch->horizon)
		return end;
	for (; event < end; previous = event++->time)
		if (event->time > batch->horizon && event->time - previous > HANDOVER_NS)
			break;
	return event;
}

static bool must_wait(struct thread_state *state, const struct batch *batch,
		      const struct event *event)
{
	if (event->time <= batch->horizon)
		return false;
	if (event->kind == EVENT_NOTE)
		return note_concerns_other_threads(&batch->notes[event->function]);
	return !stack_map_is_private(state, event->sp);
}

size_t rules_apply(struct engine *engine, const struct batch *batch)
{
	struct thread_state *state = &engine->threads.items[batch->thread];
	const struct event *event = batch->events, *end = event + batch->count;
	const struct event *unsure = event;
	while (event < end && !engine->over_limit) {
		struct stack *stack = state->current;
		if (stack && !stack->signal_base && !state->site && !state->result_count) {
			if (stack != state->own && unsure <= event)
				unsure = first_unsure(batch, stack, event);
			event = apply_plain(engine, stack, event,
					    stack == state->own ? end : unsure);
		}
		if (event == end || must_wait(state, batch, event))
			break;
		if (event->kind == EVENT_NOTE)
			note_apply(engine, batch->thread, event->time,
				   &batch->notes[event->function]);
		else if (unlikely(state->result_count) && event->kind != EVENT_ENTRY)
			apply_exit_with_results(engine, batch->thread, event);
		else
			apply_event(engine, batch->thread, event);
		event++;
	}
	return (size_t)(event - batch->events);
}
