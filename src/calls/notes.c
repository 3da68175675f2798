#include "calls/notes.h"

#include "base/cursor.h"
#include "calls/mark_notes.h"
#include "calls/stack_map.h"
#include "calls/values/value_notes.h"
#include "trace/call_site.h"

/* A forking thread's stack is copied until the child's first event. The Nth waiting copy may take
 * this many bytes divided by N, which bounds their sum even if no child is in the trace. */
enum { FORK_COPY_SHARE = 16 << 20 };

struct fork_copy {
	uint64_t signal_low, signal_high;
	/* The thread's own stack, then the coroutine that it was last seen on, if any. */
	uint32_t depths[2];
	uint32_t thread;
	struct frame frames[];
};

static void remember_fork(struct engine *engine, const struct thread_state *parent, uint64_t token)
{
	const struct stack *own = parent->own, *other = parent->current;
	uint32_t other_depth = other && other != own ? other->depth : 0;
	size_t size = (own->depth + (size_t)other_depth) * sizeof(struct frame);
	if (size > FORK_COPY_SHARE / (engine->forks.count + 1))
		return;
	struct fork_copy *copy = xmalloc(sizeof *copy + size);
	*copy = (struct fork_copy){
		parent->signal_low, parent->signal_high, { own->depth, other_depth }, own->thread
	};
	memcpy(copy->frames, own->frames + 1, own->depth * sizeof *copy->frames);
	if (other_depth)
		memcpy(copy->frames + own->depth, other->frames + 1,
		       other_depth * sizeof *copy->frames);
	free(map_get_pointer(&engine->forks, token));
	map_put(&engine->forks, token, (uintptr_t)copy);
}

static void reopen_calls(struct engine *engine, struct stack *stack, const struct frame *frames,
			 uint32_t count, uint64_t time)
{
	struct frame_context context = frame_context_of(engine, stack);
	if (stack->depth)
		return;
	for (uint32_t i = 0; i < count && stack_grow(engine, stack); i++, stack->depth++) {
		struct event entry = { time, frames[i].sp, frames[i].function, EVENT_ENTRY };
		struct frame *frame = frame_push(&context, stack_top(stack), &entry);
		frame->chain = frames[i].chain;
		frame->state = frames[i].state;
		frame->flags = CALL_INHERITED;
	}
	stack->last_time = time;
}

static void inherit(struct engine *engine, uint32_t thread, uint64_t token, uint64_t time)
{
	struct thread_state *state = &engine->threads.items[thread];
	struct fork_copy *copy = (void *)(uintptr_t)map_take(&engine->forks, token);
	if (!copy)
		return;
	engine->trace->threads.items[thread].forked_by = copy->thread + 1;
	stack_map_switch(engine, thread, state->own, time);
	reopen_calls(engine, state->own, copy->frames, copy->depths[0], time);
	if (copy->signal_high)
		stack_map_declare_signal_stack(state, copy->signal_low, copy->signal_high);
	if (copy->depths[1]) {
		const struct frame *frames = copy->frames + copy->depths[0];
		struct stack *stack = stack_map_find(engine, thread, frames->sp);
		stack_map_switch(engine, thread, stack, time);
		reopen_calls(engine, stack, frames, copy->depths[1], time);
	}
	free(copy);
}

static void end_call_at(struct engine *engine, struct stack *stack, uint64_t sp, uint64_t time)
{
	const struct frame *top = stack_top(stack);
	if (top->sp == sp && top->state == FRAME_TAILED_OUT)
		stack_unwind(engine, stack, stack->depth - top->chain - 1, time);
}

/* Ends the calls that a catch or longjmp has left. A throw or longjmp that is about to begin has
 * left none, and shows that the innermost call has run until now. */
static void end_left_calls(struct engine *engine, struct stack *stack, uint64_t sp, uint64_t time)
{
	uint32_t depth =
		stack->signal_base ? MIN(stack->signal_base - 1, stack->depth) : stack->depth;
	uint32_t lowest = depth;
	while (depth && stack->frames[depth].sp <= sp)
		depth--;
	if (depth < lowest)
		stack_unwind(engine, stack, depth, time);
	if (stack_top(stack)->state != FRAME_TAILED_OUT)
		stack->last_time = MAX(stack->last_time, time);
}

bool note_concerns_other_threads(const struct note *note)
{
	return note->type == NOTE_STACK || note->type == NOTE_SWITCH || note->type == NOTE_THREAD;
}

void note_apply(struct engine *engine, uint32_t thread, uint64_t time, const struct note *note)
{
	struct thread_state *state = &engine->threads.items[thread];
	struct stack *stack = state->current ? state->current : state->own;
	struct cursor payload = cursor_over(note->data, note->size);
	uint64_t first = cursor_uint(&payload, 8), second = cursor_uint(&payload, 8);
	switch ((unsigned)note->type) {
	case NOTE_SITE:
		state->site = (const struct site *)note->data;
		break;
	case NOTE_THREAD:
		if (first < second) {
			state->own->low = first;
			state->own->high = second;
		}
		inherit(engine, thread, cursor_uint(&payload, 8), time);
		break;
	case NOTE_THREAD_EXIT:
		stack_map_switch(engine, thread, state->own, time);
		marks_end_spans(engine, thread, time);
		stack_abandon(engine, state->own, time);
		break;
	case NOTE_FORK:
		remember_fork(engine, state, first);
		break;
	case NOTE_STACK:
		stack_map_declare_stack(engine, thread, first, second);
		break;
	case NOTE_SIGNAL_STACK:
		stack_map_declare_signal_stack(state, first, second);
		break;
	case NOTE_SWITCH:
		first &= SLOT_FIELD_MASK;
		if (!stack_map_is_signal_stack(state, first))
			stack_map_switch(engine, thread, stack_map_find(engine, thread, first),
					 time);
		break;
	case NOTE_CALL_OVER:
		if (state->current)
			end_call_at(engine, stack, first, time);
		break;
	case NOTE_UNWOUND:
		if (!stack_map_is_signal_stack(state, first) && state->current &&
		    stack_map_holds(engine, stack, first))
			end_left_calls(engine, stack, first, time);
		break;
	case NOTE_TAIL_ARRIVED:
		if (stack_top(stack)->state == FRAME_TAILED_OUT ||
		    stack_top(stack)->state == FRAME_WATCHED)
			stack_top(stack)->state = FRAME_ARRIVING;
		break;
	case NOTE_ARGUMENTS:
	case NOTE_RESULT:
		value_note(engine, thread, time, note);
		break;
	case NOTE_ARGUMENT:
	case NOTE_CUSTOM:
	case NOTE_TYPED:
	case NOTE_INSTANT:
	case NOTE_SPAN_BEGIN:
	case NOTE_SPAN_END:
		mark_note(engine, thread, time, note);
		break;
	default:
		break;
	}
}

void notes_free(struct engine *engine)
{
	map_each (entry, &engine->forks)
		free(map_entry_pointer(entry));
	map_free(&engine->forks);
}
