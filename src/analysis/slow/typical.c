#include "analysis/slow/typical.h"

static int compare_places(const void *left, const void *right)
{
	const struct pick *a = left, *b = right;
	return a->thread != b->thread ? COMPARE(a->thread, b->thread)
				      : COMPARE(a->ordinal, b->ordinal);
}

static int compare_slowest_first(const void *left, const void *right)
{
	const struct pick *a = left, *b = right;
	return a->duration != b->duration ? COMPARE(b->duration, a->duration)
					  : compare_places(a, b);
}

void picks_keep_slowest(pick_vec *picks, uint32_t top)
{
	vec_sort(picks, compare_slowest_first);
	picks->count = MIN(picks->count, top);
}

/* Typical calls come from the faster side of the median, where slow calls are least likely. */
void picks_add_typical(pick_vec *picks, pick_vec *sample)
{
	size_t count = sample->count;
	vec_sort(sample, compare_slowest_first);
	size_t end = MIN(count / 2 + TYPICAL_LIMIT, count - (count + 1) / 4);
	for (size_t i = count / 2; count > 1 && i < end; i++) {
		vec_push(picks, sample->items[i]);
		vec_last(picks)->typical = true;
	}
	vec_free(sample);
}

void picks_put_in_order(pick_vec *picks)
{
	vec_sort(picks, compare_places);
	size_t kept = 0;
	vec_each (pick, picks) {
		if (kept && !compare_places(pick, &picks->items[kept - 1]))
			picks->items[kept - 1].slow = picks->items[kept - 1].typical = true;
		else
			picks->items[kept++] = *pick;
	}
	picks->count = kept;
}
