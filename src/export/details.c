#include "export/details.h"

static void add_number(struct details *details, const char *name, uint64_t number)
{
	details->items[details->count++] = (struct detail){ .name = name, .number = number };
}

static void add_text(struct details *details, const char *name, const char *text)
{
	details->items[details->count++] = (struct detail){ .name = name, .text = text };
}

struct details details_of_call(struct timeline *timeline, const struct track *track,
			       const struct call *call)
{
	const struct open_slice *slice = vec_last(&track->open);
	struct details details;
	details.count = 0; /* clearing the items too would cost more than all the rest */
	details.values = values_decode(call->values, &timeline->values) ? &timeline->values : NULL;
	if (slice->has_argument)
		add_number(&details, "argument", slice->argument);
	if (call->duration != track->time - slice->start)
		add_number(&details, "running_ns", call->duration);
	if (call->uncertain)
		add_number(&details, "uncertain_ns", call->uncertain);
	if (call->flags & CALL_INHERITED)
		add_text(&details, "partial",
			 call->flags & CALL_CUT ? "began earlier, ends later" : "began earlier");
	else if (call->flags & CALL_CUT)
		add_text(&details, "partial", "ends later");
	else if (call->flags & CALL_COARSE)
		add_text(&details, "partial", "in a hold-up, so its duration may be far off");
	return details;
}

struct details details_of_mark(const struct mark *mark, const char *data)
{
	struct details details = { 0 };
	if (mark->kind != MARK_CUSTOM && mark->kind != MARK_SPAN_END)
		add_number(&details, mark->kind == MARK_TYPED ? "type" : "value", mark->value);
	if (data)
		add_text(&details, "data", data);
	if (mark->size < mark->full_size)
		add_number(&details, "full_size", mark->full_size);
	return details;
}
