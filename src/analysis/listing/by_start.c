#include "analysis/listing/by_start.h"

enum { HEAP_SIZE = 1 << 15 };

static bool is_before(const struct listed_call *a, const struct listed_call *b)
{
	return a->start != b->start ? a->start < b->start : a->ordinal < b->ordinal;
}

static int compare_calls(const void *left, const void *right)
{
	return is_before(right, left) - is_before(left, right);
}

static void release(struct listed_call *call)
{
	if (call->values)
		call_values_free(call->values);
	free(call->values);
	call->values = NULL;
}

static void heap_push(listed_call_vec *heap, struct listed_call call)
{
	vec_push(heap, call);
	size_t at = heap->count - 1;
	for (; at && is_before(&call, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = call;
}

static struct listed_call heap_pop(listed_call_vec *heap)
{
	struct listed_call *calls = heap->items, first = calls[0], moved = calls[--heap->count];
	size_t at = 0;
	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		if (child + 1 < heap->count && is_before(&calls[child + 1], &calls[child]))
			child++;
		if (!is_before(&calls[child], &moved))
			break;
		calls[at] = calls[child];
	}
	calls[at] = moved;
	calls[heap->count].values = NULL;
	return first;
}

/* Passes on the late calls that come before `next`, or all if that is NULL. */
static void pass_on_late(struct by_start *o, const struct listed_call *next)
{
	for (; o->next_late < o->late.count &&
	       (!next || is_before(&o->late.items[o->next_late], next));
	     o->next_late++)
		o->take(o, &o->late.items[o->next_late]);
}

static void leave_heap(struct by_start *o, bool is_final)
{
	o->last = heap_pop(&o->heap);
	if (is_final) {
		pass_on_late(o, &o->last);
		o->take(o, &o->last);
	}
	release(&o->last);
}

static uint32_t begin(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct by_start *o = (struct by_start *)sink;
	uint32_t node = o->first_unused;
	if (!node) {
		node = (uint32_t)o->open.count;
		vec_extend(&o->open, (size_t)node + 1);
	}
	o->first_unused = o->open.items[node].depth;
	o->open.items[node] =
		(struct listed_call){ .ordinal = ++o->begun,
				      .function = function,
				      .thread = thread,
				      .depth = parent ? o->open.items[parent].depth + 1 : 0 };
	return node;
}

static void started(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		    uint64_t time)
{
	(void)thread, (void)stack;
	((struct by_start *)sink)->open.items[node].start = time;
}

static void end(struct sink *sink, const struct call *call)
{
	struct by_start *o = (struct by_start *)sink;
	struct listed_call listed = o->open.items[call->node];
	o->open.items[call->node].depth = o->first_unused;
	o->first_unused = call->node;
	listed.start -= MIN(listed.start, call->missing);
	listed.duration = call_latency(call);
	listed.flags = call->flags;
	bool is_late = is_before(&listed, &o->last);
	o->overflowed |= is_late && !o->second_reading && o->late.count == LATE_CALL_LIMIT;
	if (listed.depth >= o->max_depth || (is_late && (o->second_reading || o->overflowed)))
		return;
	if (call->values) {
		listed.values = xcalloc(1, sizeof *listed.values);
		call_values_copy(listed.values, call->values);
	}
	if (is_late)
		vec_push(&o->late, listed);
	else
		heap_push(&o->heap, listed);
	if (o->heap.count > HEAP_SIZE)
		leave_heap(o, o->second_reading);
}

void by_start_init(struct by_start *o)
{
	o->sink = (struct sink){
		.begin = begin, .started = started, .end = end, .wants_values = true
	};
	vec_extend(&o->open, 1);
}

bool by_start_rewind(struct by_start *o)
{
	if (!o->last.ordinal)
		return false;
	while (o->heap.count)
		leave_heap(o, false);
	vec_sort(&o->late, compare_calls);
	o->last = (struct listed_call){ 0 };
	o->begun = 0;
	return o->second_reading = true;
}

void by_start_flush(struct by_start *o)
{
	while (o->heap.count)
		leave_heap(o, true);
	pass_on_late(o, NULL);
}

void by_start_free(struct by_start *o)
{
	vec_each (call, &o->heap)
		release(call);
	vec_each (call, &o->late)
		release(call);
	vec_free(&o->open);
	vec_free(&o->heap);
	vec_free(&o->late);
}
