#include "reader/gaps.h"

static int compare_gaps(const void *left, const void *right)
{
	const struct trace_gap *a = left, *b = right;
	if (a->first_from != b->first_from)
		return COMPARE(a->first_from, b->first_from);
	return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->from, b->from);
}

trace_gap_vec trace_gaps(const struct trace *trace, enum gap_kind kind)
{
	trace_gap_vec gaps = { 0 };
	struct map latest = { 0 };
	uint64_t end = trace_end(trace);
	vec_each (toggle, &trace->toggles) {
		if (toggle->of_process != (kind == GAP_PAUSED_PROCESS))
			continue;
		uint64_t number = map_get(&latest, toggle->subject);
		struct trace_gap *last = number ? &gaps.items[number - 1] : NULL;
		if (toggle->on && last && last->to == end) {
			last->to = MIN(toggle->time, end);
		} else if (!toggle->on && toggle->time < end && !(last && last->to == end)) {
			struct trace_gap gap = { toggle->subject,
						 last ? last->first_from : toggle->time,
						 toggle->time, end, toggle->by_filter };
			vec_push(&gaps, gap);
			map_put(&latest, toggle->subject, gaps.count);
		}
	}
	map_free(&latest);
	vec_sort(&gaps, compare_gaps);
	return gaps;
}
