#include "calls/switches.h"

struct range {
	const struct trace_switch *first, *end;
};

static uint64_t key_of(const struct trace_switch *change)
{
	return map_pair(change->of_process, change->subject);
}

static int compare_by_subject(const void *left, const void *right)
{
	const struct trace_switch *a = left, *b = right;
	if (key_of(a) != key_of(b))
		return COMPARE(key_of(a), key_of(b));
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->on, b->on);
}

void switches_init(struct switches *switches, const struct trace *trace)
{
	*switches = (struct switches){ .trace = trace };
	vec_each (change, &trace->switches)
		vec_push(&switches->by_subject, *change);
	vec_sort(&switches->by_subject, compare_by_subject);
	vec_each (change, &switches->by_subject) {
		uint64_t known = map_get(&switches->ranges, key_of(change));
		uint32_t index = (uint32_t)(change - switches->by_subject.items);
		map_put(&switches->ranges, key_of(change), known ? known + 1 : map_pair(index, 1));
		switches->of_functions |= !change->of_process;
	}
}

static struct range range_of(const struct switches *switches, bool of_process, uint32_t subject)
{
	uint64_t found = map_get(&switches->ranges, map_pair(of_process, subject));
	if (!found)
		return (struct range){ NULL, NULL };
	const struct trace_switch *first = switches->by_subject.items + (found >> 32);
	return (struct range){ first, first + (uint32_t)found };
}

static const struct trace_switch *first_from(struct range range, uint64_t time)
{
	while (range.first != range.end) {
		const struct trace_switch *middle = range.first + (range.end - range.first) / 2;
		if (middle->time < time)
			range.first = middle + 1;
		else
			range.end = middle;
	}
	return range.first;
}

uint64_t switches_next(const struct switches *switches, uint64_t time)
{
	const struct trace *trace = switches->trace;
	if (!trace->switches.count)
		return UINT64_MAX;
	struct range all = { trace->switches.items, trace->switches.items + trace->switches.count };
	const struct trace_switch *next = first_from(all, time + 1);
	return next == all.end ? UINT64_MAX : next->time;
}

bool switches_is_off(const struct switches *switches, bool of_process, uint32_t subject,
		     uint64_t time)
{
	struct range range = range_of(switches, of_process, subject);
	const struct trace_switch *next = first_from(range, time + 1);
	return next != range.first && !next[-1].on;
}

uint64_t switches_went_off(const struct switches *switches, bool of_process, uint32_t subject,
			   uint64_t from, uint64_t to)
{
	struct range range = range_of(switches, of_process, subject);
	for (const struct trace_switch *at = first_from(range, from);
	     at != range.end && at->time <= to; at++)
		if (!at->on)
			return at->time;
	return UINT64_MAX;
}

void switches_free(struct switches *switches)
{
	vec_free(&switches->by_subject);
	map_free(&switches->ranges);
}
