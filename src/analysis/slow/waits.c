#include "analysis/slow/waits.h"

/* Further kinds of wait in one call are summed without their details. */
enum { KINDS_LIMIT = 64 };

static bool is_same_wait(const struct wait *a, const struct wait *b)
{
	if (!a || !b)
		return a == b;
	return a->kind == b->kind && a->holder_tid == b->holder_tid &&
	       !strcmp(a->syscall, b->syscall) && !strcmp(a->file, b->file);
}

static struct call_wait *sum_for(call_wait_vec *waits, const struct spent_time *spent,
				 const struct wait *wait)
{
	vec_each (sum, waits)
		if (sum->in_tracer == spent->in_tracer && is_same_wait(sum->wait, wait) &&
		    (sum->function == spent->function || (!wait && waits->count > KINDS_LIMIT)))
			return sum;
	return NULL;
}

void waits_add(call_wait_vec *waits, const struct spent_time *spent, uint32_t thread)
{
	const struct stretch *stretch = &spent->stretch;
	const struct wait *wait = stretch->wait;
	struct call_wait *sum = sum_for(waits, spent, wait);
	if (!sum && waits->count >= KINDS_LIMIT)
		sum = sum_for(waits, spent, wait = NULL);
	if (!sum) {
		vec_push(waits, ((struct call_wait){ .function = spent->function,
						     .in_tracer = spent->in_tracer,
						     .wait = wait_copy(wait) }));
		sum = vec_last(waits);
	}
	if (!sum->count || sum->latest.to != stretch->start) {
		sum->latest.from = stretch->start;
		sum->count++;
	}
	sum->latest.to = stretch->end;
	sum->ns += stretch->end - stretch->start;
	if (window_length(sum->latest) > window_length(sum->longest)) {
		sum->longest = sum->latest;
		sum->thread = thread;
	}
}

static int compare_waits(const void *left, const void *right)
{
	const struct call_wait *a = left, *b = right;
	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->longest.from, b->longest.from);
}

void waits_sort(call_wait_vec *waits)
{
	vec_sort(waits, compare_waits);
}

void waits_free(call_wait_vec *waits)
{
	vec_each (sum, waits) {
		free(sum->wait);
		free(sum->holder_wait);
		strings_free(&sum->holder_stack);
		vec_each (call, &sum->finished) {
			free(call->thread_name);
			free(call->function);
		}
		vec_free(&sum->finished);
	}
	vec_free(waits);
}
