#include "calls/notes.h"

#include "base/cursor.h"
#include "calls/places.h"

/* Frames kept for children that have not been read yet; bounds a trace whose children are lost. */
enum { FORK_COPY_LIMIT = 4096 };

struct fork_copy {
	uint64_t signal_low, signal_high;
	uint32_t depth;
	struct frame frames[];
};

static void remember_fork(struct engine *engine, const struct thread_state *parent, uint64_t token)
{
	const struct stack *stack = parent->current;
	if (!stack || engine->forks.count >= FORK_COPY_LIMIT)
		return;
	uint32_t depth = stack->depth;
	struct fork_copy *copy = xmalloc(sizeof *copy + depth * sizeof *copy->frames);
	*copy = (struct fork_copy){ parent->signal_low, parent->signal_high, depth };
	memcpy(copy->frames, stack->frames + 1, depth * sizeof *copy->frames);
	free(map_get_pointer(&engine->forks, token));
	map_put(&engine->forks, token, (uintptr_t)copy);
}

static void inherit(struct engine *engine, uint32_t thread, uint64_t token, uint64_t time)
{
	struct thread_state *state = &engine->threads.items[thread];
	struct fork_copy *copy = (void *)(uintptr_t)map_take(&engine->forks, token);
	if (!copy)
		return;
	struct stack *stack = state->own;
	if (copy->depth && !place_is_private(state, copy->frames[0].sp))
		stack = place_find(engine, thread, copy->frames[0].sp);
	place_switch(engine, thread, stack, time);
	struct pass pass = pass_begin(engine, stack);
	for (uint32_t i = 0; i < copy->depth && stack_grow(engine, stack); i++, stack->depth++) {
		const struct frame *original = &copy->frames[i];
		struct event entry = { time, original->sp, original->function, EVENT_ENTRY };
		struct frame *frame = frame_push(&pass, stack_top(stack), &entry);
		frame->chain = original->chain;
		frame->state = original->state;
		frame->flags = CALL_INHERITED;
	}
	if (copy->signal_high)
		place_declare_signal_stack(state, copy->signal_low, copy->signal_high);
	free(copy);
}

static void end_call_at(struct engine *engine, struct stack *stack, uint64_t sp, uint64_t time)
{
	const struct frame *top = stack_top(stack);
	if (top->sp == sp && top->state == FRAME_TAILED_OUT)
		stack_unwind(engine, stack, stack->depth - top->chain - 1, time);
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
	switch (note->type) {
	case NOTE_THREAD:
		if (first < second) {
			state->own->low = first;
			state->own->high = second;
		}
		inherit(engine, thread, cursor_uint(&payload, 8), time);
		break;
	case NOTE_THREAD_EXIT:
		place_switch(engine, thread, state->own, time);
		stack_unwind(engine, state->own, 0, time);
		break;
	case NOTE_FORK:
		remember_fork(engine, state, first);
		break;
	case NOTE_STACK:
		place_declare_stack(engine, thread, first, second);
		break;
	case NOTE_SIGNAL_STACK:
		place_declare_signal_stack(state, first, second);
		break;
	case NOTE_SWITCH:
		first &= SLOT_FIELD_MASK;
		if (!place_is_signal_stack(state, first))
			place_switch(engine, thread, place_find(engine, thread, first), time);
		break;
	case NOTE_CALL_OVER:
		if (state->current)
			end_call_at(engine, stack, first, time);
		break;
	case NOTE_TAIL_ARRIVED:
		if (stack_top(stack)->state == FRAME_TAILED_OUT)
			stack_top(stack)->state = FRAME_TAILED;
		break;
	case NOTE_ARGUMENT:
	case NOTE_CUSTOM:
	case NOTE_TYPED:
		if (engine->sink->note)
			engine->sink->note(engine->sink, thread, stack_top(stack)->function, time,
					   note);
		break;
	default:
		break;
	}
}

void notes_free(struct engine *engine)
{
	for (size_t i = 0; i < engine->forks.capacity; i++)
		free((void *)(uintptr_t)engine->forks.entries[i].value);
	map_free(&engine->forks);
}
