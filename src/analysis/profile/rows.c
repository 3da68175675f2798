#include "analysis/profile/rows.h"

struct row_order {
	const struct catalog *catalog;
	enum measure key;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct profile_row *a = left, *b = right;
	const struct row_order *by = context;
	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	if (by->key != MEASURE_COUNT && a->measures[by->key] != b->measures[by->key])
		return COMPARE(b->measures[by->key], a->measures[by->key]);
	int order = strcmp(catalog_name(by->catalog, a->function),
			   catalog_name(by->catalog, b->function));
	return order ? order : COMPARE(a->function, b->function);
}

void profile_sort(struct profile *profile, const struct catalog *catalog, enum measure key)
{
	if (profile->rows.count)
		qsort_r(profile->rows.items, profile->rows.count, sizeof *profile->rows.items,
			compare_rows, &(struct row_order){ catalog, key });
}

struct profile_totals profile_add_up(const struct profile_row *rows, size_t count)
{
	struct profile_totals totals = { 0 };
	struct map functions = { 0 };
	for (size_t i = 0; i < count; i++) {
		const uint64_t *measures = rows[i].measures;
		map_put(&functions, rows[i].function, 1);
		totals.calls += measures[MEASURE_CALLS];
		totals.self += measures[MEASURE_SELF];
		totals.uncertain += MIN(measures[MEASURE_UNCERTAIN], measures[MEASURE_SELF]);
	}
	totals.functions = functions.count;
	map_free(&functions);
	return totals;
}
