#include "analysis/overview/valued_calls.h"

static int compare_claims(const void *left, const void *right)
{
	const struct valued_call *a = left, *b = right;
	if (a->is_notable != b->is_notable)
		return COMPARE(b->is_notable, a->is_notable);
	return a->busy != b->busy ? COMPARE(b->busy, a->busy) : COMPARE(a->start, b->start);
}

void valued_calls_trim(struct valued_calls *all)
{
	vec_sort(&all->kept, compare_claims);
	while (all->kept.count > VALUED_CALL_LIMIT || all->size > VALUED_SIZE_LIMIT) {
		struct valued_call *last = &all->kept.items[--all->kept.count];
		all->least_busy = MAX(all->least_busy, last->busy + 1);
		all->size -= strlen(last->text);
		free(last->text);
	}
}

void valued_calls_add(struct valued_calls *all, struct valued_call call,
		      const struct call_values *values)
{
	all->seen++;
	if (call.busy < all->least_busy && !call.is_notable)
		return;
	call.text = values_describe(values);
	if (strlen(call.text) > VALUED_TEXT_LIMIT)
		memcpy(call.text + VALUED_TEXT_LIMIT - strlen("..."), "...", sizeof "...");
	call.text = xrealloc(call.text, strlen(call.text) + 1);
	all->size += strlen(call.text);
	vec_push(&all->kept, call);
	if (all->kept.count / 2 > VALUED_CALL_LIMIT || all->size / 2 > VALUED_SIZE_LIMIT)
		valued_calls_trim(all);
}

void valued_calls_free(struct valued_calls *all)
{
	vec_each (call, &all->kept)
		free(call->text);
	vec_free(&all->kept);
}
