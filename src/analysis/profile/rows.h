/* Orders and adds up the rows of a finished profile. */
#pragma once

#include "analysis/profile/profile.h"

/* By thread, then by the largest `key`, then by name. MEASURE_COUNT sorts by name alone. */
void profile_sort(struct profile *profile, const struct catalog *catalog, enum measure key);

static inline bool measure_is_latency(enum measure measure)
{
	return (measure >= MEASURE_MIN && measure <= MEASURE_MAX) || measure == MEASURE_MEAN ||
	       measure == MEASURE_P999;
}

/* Below this, that measure of the function is not known. A mean of samples is known better. */
static inline uint64_t measure_resolution(const struct catalog *catalog,
					  const struct function *function, enum measure measure)
{
	uint32_t index = (uint32_t)(function - catalog->functions.items);
	return measure_is_latency(measure) && measure != MEASURE_MEAN
		       ? catalog_resolution(catalog, index)
		       : 0;
}

struct profile_totals {
	uint64_t functions, calls, self, uncertain;
};

struct profile_totals profile_add_up(const struct profile_row *rows, size_t count);
