#include "calls/toggles.h"

struct toggle_range {
	const struct trace_toggle *first, *end;
};

static uint64_t key_of(const struct trace_toggle *toggle)
{
	return map_pair(toggle->of_process, toggle->subject);
}

static int compare_by_subject(const void *left, const void *right)
{
	const struct trace_toggle *a = left, *b = right;
	if (key_of(a) != key_of(b))
		return COMPARE(key_of(a), key_of(b));
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->on, b->on);
}

void toggles_init(struct toggles *toggles, const struct trace *trace)
{
	*toggles = (struct toggles){ .trace = trace };
	vec_each (toggle, &trace->toggles)
		vec_push(&toggles->by_subject, *toggle);
	vec_sort(&toggles->by_subject, compare_by_subject);
	vec_each (toggle, &toggles->by_subject) {
		uint64_t known = map_get(&toggles->ranges, key_of(toggle));
		uint32_t index = (uint32_t)(toggle - toggles->by_subject.items);
		map_put(&toggles->ranges, key_of(toggle), known ? known + 1 : map_pair(index, 1));
		toggles->of_functions |= !toggle->of_process;
	}
}

static struct toggle_range range_of(const struct toggles *toggles, bool of_process,
				    uint32_t subject)
{
	uint64_t found = map_get(&toggles->ranges, map_pair(of_process, subject));
	if (!found)
		return (struct toggle_range){ NULL, NULL };
	const struct trace_toggle *first = toggles->by_subject.items + (found >> 32);
	return (struct toggle_range){ first, first + (uint32_t)found };
}

static const struct trace_toggle *first_from(struct toggle_range range, uint64_t time)
{
	while (range.first != range.end) {
		const struct trace_toggle *middle = range.first + (range.end - range.first) / 2;
		if (middle->time < time)
			range.first = middle + 1;
		else
			range.end = middle;
	}
	return range.first;
}

uint64_t toggles_next(const struct toggles *toggles, uint64_t time)
{
	const struct trace *trace = toggles->trace;
	if (!trace->toggles.count)
		return UINT64_MAX;
	struct toggle_range all = { trace->toggles.items,
				    trace->toggles.items + trace->toggles.count };
	const struct trace_toggle *next = first_from(all, time + 1);
	return next == all.end ? UINT64_MAX : next->time;
}

bool toggles_is_off(const struct toggles *toggles, bool of_process, uint32_t subject, uint64_t time)
{
	struct toggle_range range = range_of(toggles, of_process, subject);
	const struct trace_toggle *next = first_from(range, time + 1);
	return next != range.first && !next[-1].on;
}

uint64_t toggles_went_off(const struct toggles *toggles, bool of_process, uint32_t subject,
			  uint64_t from, uint64_t to)
{
	struct toggle_range range = range_of(toggles, of_process, subject);
	for (const struct trace_toggle *at = first_from(range, from);
	     at != range.end && at->time <= to; at++)
		if (!at->on)
			return at->time;
	return UINT64_MAX;
}

void toggles_free(struct toggles *toggles)
{
	vec_free(&toggles->by_subject);
	map_free(&toggles->ranges);
}
