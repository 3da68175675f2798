#include "calls/mark_notes.h"

#include "base/cursor.h"

static void deliver(struct engine *engine, uint32_t thread, struct mark mark)
{
	const struct thread_state *state = &engine->threads.items[thread];
	const struct stack *stack = state->current ? state->current : state->own;
	mark.thread = thread;
	mark.stack = stack_coroutine(stack);
	mark.function = stack_top(stack)->function;
	mark.node = stack_top(stack)->node;
	engine->sink->mark(engine->sink, &mark);
}

static void end_span(struct engine *engine, uint32_t thread, uint64_t time)
{
	struct thread_state *state = &engine->threads.items[thread];
	struct open_span span = state->spans.items[--state->spans.count];
	time = MAX(time, span.start);
	if (!span.name)
		return;
	deliver(engine, thread,
		(struct mark){ .kind = MARK_SPAN_END,
			       .time = time,
			       .duration = time - span.start,
			       .value = span.value,
			       .bytes = (const uint8_t *)span.name,
			       .size = (uint32_t)strlen(span.name) });
	free(span.name);
}

static enum mark_kind kind_of(enum note_type type)
{
	if (type == NOTE_ARGUMENT || type == NOTE_CUSTOM)
		return type == NOTE_ARGUMENT ? MARK_ARGUMENT : MARK_CUSTOM;
	if (type == NOTE_TYPED)
		return MARK_TYPED;
	return type == NOTE_INSTANT ? MARK_INSTANT : MARK_SPAN_BEGIN;
}

void mark_note(struct engine *engine, uint32_t thread, uint64_t time, const struct note *note)
{
	struct thread_state *state = &engine->threads.items[thread];
	if (!engine->sink->mark)
		return;
	if (note->type == NOTE_SPAN_END) {
		if (state->spans.count)
			end_span(engine, thread, time);
		return;
	}
	bool muted = (state->current ? state->current : state->own)->muted;
	struct cursor payload = cursor_over(note->data, note->size);
	struct mark mark = { .kind = kind_of(note->type), .time = time };
	if (mark.kind == MARK_CUSTOM || mark.kind == MARK_TYPED)
		mark.full_size = cursor_uint(&payload, 8);
	if (mark.kind != MARK_CUSTOM)
		mark.value = cursor_uint(&payload, 8);
	mark.bytes = note->data + payload.pos;
	mark.size = (uint32_t)(payload.size - payload.pos);
	if (mark.kind == MARK_SPAN_BEGIN) {
		/* A program that never ends its spans must not exhaust the reader. */
		if (state->spans.count == SPAN_DEPTH_LIMIT)
			end_span(engine, thread, time);
		mark.size = MIN(mark.size, MARK_NAME_LIMIT);
		vec_push(&state->spans,
			 (struct open_span){
				 time, mark.value,
				 muted ? NULL : xmemdup(mark.bytes, mark.size, mark.size + 1) });
	}
	if (!muted)
		deliver(engine, thread, mark);
}

void marks_end_spans(struct engine *engine, uint32_t thread, uint64_t time)
{
	while (engine->threads.items[thread].spans.count)
		end_span(engine, thread, time);
}

void marks_free(struct engine *engine)
{
	vec_each (state, &engine->threads) {
		vec_each (span, &state->spans)
			free(span->name);
		vec_free(&state->spans);
	}
}
