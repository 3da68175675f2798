#include "compat/xray/formats/rules.h"

#include "calls/notes.h"

static ALWAYS_INLINE bool is_entry(const struct event *event)
{
	return event->kind == EVENT_ENTRY || event->kind == EVENT_ENTRY_ARGUMENT;
}

static uint32_t open_calls(struct engine *engine, const struct stack *stack, uint32_t function)
{
	struct frame_context context = frame_context_of(engine, stack);
	return open_count_of(&context, function)->open;
}

/* Handles entries and the exits of innermost calls, and stops at anything else. */
static const struct event *apply_plain(struct engine *engine, struct stack *stack,
				       const struct event *event, const struct event *end)
{
	struct frame *top = stack_top(stack);
	const struct frame *last = &stack->frames[stack->capacity - 1];
	const struct frame_context context = frame_context_of(engine, stack);
	for (; event < end; event++) {
		if (is_entry(event)) {
			if (unlikely(top == last))
				break;
			top = frame_push(&context, top, event);
		} else if (likely(event->function == top->function && event->kind != EVENT_NOTE)) {
			top = frame_pop(&context, top, event->time, 0);
		} else {
			break;
		}
	}
	stack->depth = (uint32_t)(top - stack->frames);
	return event;
}

/* Handles an exit that is not the innermost call's. It searches the stack only if the function has
 * an open call, which keeps the total time linear. After a gap, mismatches are not errors. */
static void apply_unmatched_exit(struct engine *engine, struct stack *stack,
				 const struct event *exit)
{
	struct xray_replay *replay = (struct xray_replay *)engine->replay;
	const struct xray_log *log = (struct xray_log *)engine->trace;
	if ((replay->policy != XRAY_POLICY_STRICT || log->has_gaps) &&
	    open_calls(engine, stack, exit->function)) {
		uint32_t depth = stack->depth;
		while (stack->frames[depth].function != exit->function)
			depth--;
		stack_unwind(engine, stack, depth - 1, exit->time);
	} else if (!log->has_gaps) {
		if (replay->mismatch && !replay->mismatch(engine->sink, engine, stack->thread,
							  xray_log_record(log, exit)))
			replay->base.stopped = true;
		else if (replay->policy == XRAY_POLICY_RESET)
			stack_unwind(engine, stack, 0, exit->time);
	}
}

static bool runs_backward(const struct batch *batch, uint64_t time)
{
	for (size_t i = 0; i < batch->count; time = batch->events[i++].time)
		if (batch->events[i].time < time)
			return true;
	return false;
}

static size_t apply_xray_rules(struct engine *engine, const struct batch *batch)
{
	struct stack *stack = engine->threads.items[batch->thread].own;
	const struct event *event = batch->events, *end = event + batch->count;
	if (((struct xray_replay *)engine->replay)->needs_order &&
	    runs_backward(batch, stack->last_time))
		engine->replay->stopped = true;
	while (!engine->over_limit && !engine->replay->stopped &&
	       (event = apply_plain(engine, stack, event, end)) < end) {
		if (is_entry(event))
			stack_grow(engine, stack);
		else if (event++->kind != EVENT_NOTE)
			apply_unmatched_exit(engine, stack, event - 1);
	}
	stack->last_time = end[-1].time;
	return batch->count;
}

static void apply_entry(struct engine *engine, struct stack *stack, const struct event *entry)
{
	struct xray_namer *namer = ((struct xray_log *)engine->trace)->namer;
	struct frame_context context = frame_context_of(engine, stack);
	struct frame *top = stack_top(stack);
	uint16_t chain = 0;
	if (top->state == FRAME_TAILED) {
		if (!namer || !namer->tail_reaches ||
		    namer->tail_reaches(namer, top->function, entry->function))
			chain = top->chain + 1;
		else /* the tail call went to an untraced function, which has returned */
			stack_unwind(engine, stack, stack->depth - top->chain - 1, entry->time);
	}
	if (chain > TAIL_CHAIN_LIMIT) {
		frame_pop(&context, top, entry->time, 0);
		stack->depth--;
		chain--;
		engine->folded_tail_calls++;
	}
	if (!stack_grow(engine, stack))
		return;
	frame_push(&context, stack_top(stack), entry)->chain = chain;
	stack->depth++;
}

/* Ends the calls inside the one that `exit` belongs to. False if there is no such call. */
static bool unwind_to(struct engine *engine, struct stack *stack, const struct event *exit)
{
	uint32_t depth = stack->depth;
	for (uint32_t left = open_calls(engine, stack, exit->function); left; depth--) {
		const struct frame *frame = &stack->frames[depth];
		if (frame->function != exit->function)
			continue;
		if (frame->state == FRAME_RUNNING)
			break;
		left--;
	}
	while (stack->frames[depth].state == FRAME_TAILED)
		depth--;
	if (depth < stack->depth)
		stack_unwind(engine, stack, depth, exit->time);
	return stack_top(stack)->function == exit->function;
}

static void apply_exit(struct engine *engine, struct stack *stack, const struct event *exit)
{
	if (!unwind_to(engine, stack, exit)) {
		engine->unmatched_exits++;
		return;
	}
	struct frame_context context = frame_context_of(engine, stack);
	struct frame *top = stack_top(stack);
	if (exit->kind != EVENT_EXIT) {
		top->state = FRAME_TAILED;
		return;
	}
	for (unsigned left = top->chain + 1U; left; left--, stack->depth--)
		top = frame_pop(&context, top, exit->time, 0);
}

static size_t apply_fluoro_rules(struct engine *engine, const struct batch *batch)
{
	struct stack *stack = engine->threads.items[batch->thread].own;
	for (size_t i = 0; i < batch->count && !engine->over_limit; i++) {
		const struct event *event = &batch->events[i];
		if (event->kind == EVENT_NOTE) {
			note_apply(engine, batch->thread, event->time,
				   &batch->notes[event->function]);
			continue;
		}
		if (is_entry(event))
			apply_entry(engine, stack, event);
		else
			apply_exit(engine, stack, event);
		stack->last_time = event->time;
	}
	return batch->count;
}

bool xray_replay(struct trace *trace, struct sink *sink, struct xray_replay *replay,
		 struct error *err)
{
	replay->base.rules = apply_xray_rules;
	replay->base.drops_open_calls = true;
	return calls_replay(trace, sink, &replay->base, err);
}

bool xray_replay_any(struct trace *trace, struct sink *sink, struct replay *replay,
		     struct error *err)
{
	if (trace->foreign_format) {
		replay->rules = apply_fluoro_rules;
		xray_profile_replay((struct xray_log *)trace, sink);
	}
	return calls_replay(trace, sink, replay, err);
}

bool xray_stack_depth(const struct engine *engine, uint32_t thread, uint32_t *depth)
{
	const struct stack *stack =
		thread < engine->threads.count ? engine->threads.items[thread].own : NULL;
	*depth = stack ? stack->depth : 0;
	return stack;
}

uint32_t xray_stack_function(const struct engine *engine, uint32_t thread, uint32_t level)
{
	return engine->threads.items[thread].own->frames[level].function;
}
