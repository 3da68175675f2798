#include "analysis/inventory.h"

#include "base/units.h"

static void count_call(struct sink *sink, const struct call *call)
{
	struct trace_inventory *inventory = (struct trace_inventory *)sink;
	inventory->calls += !(call->flags & CALL_INHERITED);
	inventory->unseen_ends += (call->flags & CALL_END_UNSEEN) != 0;
	inventory->uncertain += MIN(call->uncertain, call->self);
}

static void keep_value(struct sink *sink, const struct mark *mark)
{
	struct trace_inventory *inventory = (struct trace_inventory *)sink;
	inventory->marks += mark->kind == MARK_INSTANT || mark->kind == MARK_SPAN_BEGIN;
	if (inventory->value_count++ >= inventory->values_wanted)
		return;
	struct thread_origin origin = reader_thread(inventory->reader, mark->thread);
	const char *name = mark->function == UINT32_MAX
				   ? "(no call)"
				   : catalog_name(origin.trace->catalog, mark->function);
	char *value = mark_describe(mark);
	vec_push(&inventory->values,
		 xasprintf("%7s  thread %u  %s: %s", units_time(mark->time).text,
			   origin.thread->tid, name, value));
	free(value);
}

void trace_inventory_init(struct trace_inventory *inventory, const struct reader *reader,
			  uint32_t values_wanted)
{
	*inventory = (struct trace_inventory){ { .end = count_call, .mark = keep_value },
					       reader,
					       .values_wanted = values_wanted };
}
