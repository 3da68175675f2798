#include "calls/unassigned.h"

#include "calls/activity.h"

uint32_t unassigned_function(struct engine *engine, const struct stack *stack, uint32_t depth)
{
	struct catalog *catalog = engine->trace->catalog;
	uint32_t inner = stack_top(stack)->function, outer = stack->frames[depth].function;
	bool any_between = stack->depth > depth + 1;
	uint64_t key = map_pair(inner << 1 | any_between, outer);
	if (map_get(&engine->unassigned, key))
		return (uint32_t)map_get(&engine->unassigned, key) - 1;
	uint32_t function = catalog_add_named(
		catalog,
		(struct function){
			.named = true, .clone = true, .candidates = { inner + 1, outer + 1 } },
		xasprintf("[unassigned: %s%s %s]", catalog_name(catalog, inner),
			  any_between ? ", its callers, or" : " or",
			  depth ? catalog_name(catalog, outer) : "untraced code"));
	map_put(&engine->unassigned, key, function + 1);
	engine_fit_functions(engine);
	return function;
}

void unassigned_keep_trigger(struct engine *engine, const struct stack *stack, uint64_t time)
{
	const struct frame *top = stack_top(stack);
	struct catalog *catalog = engine->trace->catalog;
	uint64_t *least = &catalog->functions.items[top->function].trigger_ns;
	uint64_t start = top->start + stack->suspended;
	if (catalog_is_trigger(catalog, top->function, time - start))
		*least = MIN(*least, MAX(stack->last_time - start, 1));
}

void unassigned_add(struct engine *engine, struct stack *stack, uint32_t function, uint64_t time)
{
	struct frame_context context = frame_context_of(engine, stack);
	struct event entry = { stack->last_time, 0, function, EVENT_ENTRY };
	struct frame *frame = frame_push(&context, stack_top(stack), &entry);
	frame->flags = CALL_UNASSIGNED;
	stack->depth++;
	activity_catch_up(engine, stack, time);
	stack->depth--;
	frame_pop(&context, frame, time, time - stack->last_time);
	stack->last_time = time;
}
