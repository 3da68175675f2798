#include "analysis/slow/outliers.h"

/* An outlier lies FENCE_RANGES interquartile ranges above the upper quartile. It must also take
 * FENCE_MEDIANS times the median, because steady calls have almost no range. */
enum { FENCE_RANGES = 3, FENCE_MEDIANS = 2 };

static void end_call(struct sink *sink, const struct call *call)
{
	struct outliers *outliers = (struct outliers *)sink;
	if (!call_has_latency(call) || !(outliers->nested || call->flags & CALL_OUTERMOST))
		return;
	vec_extend(&outliers->durations, (size_t)call->function + 1);
	histogram_add(&outliers->durations.items[call->function], call_latency(call));
}

void outliers_init(struct outliers *outliers, bool nested)
{
	*outliers = (struct outliers){ .sink.end = end_call, .nested = nested };
}

/* `durations` must not be empty. */
static struct outlier_row measure(const struct catalog *catalog, uint32_t function,
				  struct histogram *durations)
{
	/* Ranks are rounded down, so that the slowest of a few calls does not set the fence. */
	uint64_t lower = histogram_at_rank(durations, (durations->count - 1) / 4 + 1);
	uint64_t upper = histogram_at_rank(durations, (durations->count - 1) * 3 / 4 + 1);
	struct outlier_row row = { .function = function,
				   .calls = durations->count,
				   .median = histogram_percentile(durations, 50),
				   .max = durations->max };
	row.fence = MAX(upper + FENCE_RANGES * (upper - lower), FENCE_MEDIANS * row.median);
	row.triggered = catalog_is_trigger(catalog, function, row.max);
	struct histogram_bin bin;
	for (uint32_t position = 0; histogram_next(durations, &position, &bin);) {
		if (bin.value > row.fence) {
			row.count += bin.count;
			row.cost += bin.count * (bin.value - row.median);
		}
	}
	/* A ring may hold few of its other calls, or none. */
	if (row.triggered && !row.count) {
		row.count = 1;
		row.cost = row.max - MIN(row.max, row.median);
	}
	return row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct outlier_row *a = left, *b = right;
	if (a->triggered != b->triggered)
		return COMPARE(b->triggered, a->triggered);
	return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->function, b->function);
}

void outliers_finish(struct outliers *outliers, const struct catalog *catalog)
{
	for (uint32_t function = 0; function < outliers->durations.count; function++) {
		struct histogram *durations = &outliers->durations.items[function];
		if (!durations->count)
			continue;
		struct outlier_row row = measure(catalog, function, durations);
		if (row.count)
			vec_push(&outliers->rows, row);
	}
	vec_sort(&outliers->rows, compare_rows);
}

void outliers_free(struct outliers *outliers)
{
	vec_each (durations, &outliers->durations)
		histogram_free(durations);
	vec_free(&outliers->durations);
	vec_free(&outliers->rows);
}
