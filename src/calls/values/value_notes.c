#include "calls/values/value_notes.h"

#include "base/cursor.h"

enum { WAITING_RESULT_LIMIT = 64 };

/* An entry keeps its memory when it falls out of use. */
struct open_values {
	VEC(struct call_values) entries;
	size_t used; /* one for each frame that has values, in order */
};

struct waiting_result {
	const struct layout *layout;
	uint32_t function, depth;
	bool is_due;
	byte_vec payload;
};

struct waiting_results {
	VEC(struct waiting_result) entries;
};

const struct call_values *stack_take_values(const struct stack *stack)
{
	return &stack->values->entries.items[--stack->values->used];
}

static struct stack *stack_of(const struct thread_state *state)
{
	return state->current ? state->current : state->own;
}

static struct call_values *values_of_top(struct stack *stack, struct frame *top,
					 const struct layout *layout)
{
	if (!stack->values)
		stack->values = xcalloc(1, sizeof *stack->values);
	struct open_values *open = stack->values;
	if (top->flags & CALL_HAS_VALUES)
		return &open->entries.items[open->used - 1];
	top->flags |= CALL_HAS_VALUES;
	vec_extend(&open->entries, ++open->used);
	struct call_values *values = &open->entries.items[open->used - 1];
	values->layout = layout;
	for (size_t i = 0; i < CAPTURE_MOMENTS; i++)
		values->payloads[i].count = 0;
	return values;
}

static bool is_call_of(const struct engine *engine, const struct frame *frame, uint32_t function)
{
	return catalog_code_of(engine->trace->catalog, frame->function) == function;
}

static void take_arguments(struct engine *engine, struct stack *stack, struct mark mark,
			   const struct layout *layout)
{
	struct frame *top = stack_top(stack);
	if (!stack->depth || !is_call_of(engine, top, mark.function) ||
	    top->flags & CALL_HAS_VALUES)
		return;
	bytes_append(values_of_top(stack, top, layout)->payloads, mark.bytes, mark.size);
	if (!engine->sink->marks_values || stack->muted)
		return;
	mark.layout = layout;
	mark.stack = stack_coroutine(stack);
	mark.function = top->function;
	mark.node = top->node;
	engine->sink->mark(engine->sink, &mark);
}

void value_note(struct engine *engine, uint32_t thread, uint64_t time, const struct note *note)
{
	struct thread_state *state = &engine->threads.items[thread];
	const struct trace *trace = engine->trace;
	if (!engine->sink->wants_values)
		return;
	struct cursor payload = cursor_over(note->data, note->size);
	uint64_t id = cursor_varint(&payload);
	const struct layout *layout = map_get_pointer(&trace->layouts, id);
	uint32_t function =
		layout ? (uint32_t)map_get(trace->functions_by_id, id) - 1 : NO_FUNCTION;
	if (function == NO_FUNCTION || payload.size > CAPTURE_SIZE_LIMIT)
		return;
	struct mark mark = { .kind = MARK_VALUES,
			     .thread = thread,
			     .function = function,
			     .time = time,
			     .bytes = note->data + payload.pos,
			     .size = (uint32_t)(payload.size - payload.pos) };
	if (note->type == NOTE_ARGUMENTS) {
		take_arguments(engine, stack_of(state), mark, layout);
		return;
	}
	if (state->result_count == WAITING_RESULT_LIMIT)
		state->result_count = 0;
	if (!state->results)
		state->results = xcalloc(1, sizeof *state->results);
	vec_extend(&state->results->entries, ++state->result_count);
	struct waiting_result *result = &state->results->entries.items[state->result_count - 1];
	*result = (struct waiting_result){ layout, function, stack_of(state)->depth, false,
					   result->payload };
	result->payload.count = 0;
	bytes_append(&result->payload, mark.bytes, mark.size);
}

void value_notes_begin_exit(struct thread_state *state)
{
	for (size_t i = 0; i < state->result_count; i++)
		state->results->entries.items[i].is_due =
			state->results->entries.items[i].depth >= stack_of(state)->depth;
}

void value_notes_give_result(struct engine *engine, struct stack *stack, struct frame *top)
{
	const struct thread_state *state = &engine->threads.items[stack->thread];
	for (size_t i = state->result_count; i--;) {
		const struct waiting_result *result = &state->results->entries.items[i];
		if (!result->is_due || !is_call_of(engine, top, result->function))
			continue;
		struct call_values *values = values_of_top(stack, top, result->layout);
		/* Copies of a function share an entry of the catalog, but not a layout. */
		if (values->layout != result->layout)
			continue;
		bytes_append(&values->payloads[CAPTURE_AT_RETURN], result->payload.items,
			     result->payload.count);
		return;
	}
}

void value_notes_end_exit(struct thread_state *state)
{
	while (state->result_count && state->results->entries.items[state->result_count - 1].is_due)
		state->result_count--;
}

void value_notes_free(struct engine *engine)
{
	vec_each (stack, &engine->stacks) {
		struct open_values *open = (*stack)->values;
		for (size_t i = 0; open && i < open->entries.count; i++)
			call_values_free(&open->entries.items[i]);
		free(open ? open->entries.items : NULL);
		free(open);
	}
	vec_each (state, &engine->threads) {
		struct waiting_results *results = state->results;
		for (size_t i = 0; results && i < results->entries.count; i++)
			vec_free(&results->entries.items[i].payload);
		free(results ? results->entries.items : NULL);
		free(results);
	}
}
