/* Orders and adds up the rows of a finished profile. */
#pragma once

#include "analysis/profile/profile.h"

/* By thread, then by the largest `key`, then by name. MEASURE_COUNT sorts by name alone. */
void profile_sort(struct profile *profile, const struct catalog *catalog, enum measure key);

struct profile_totals {
	uint64_t functions, calls, self, uncertain;
};

struct profile_totals profile_add_up(const struct profile_row *rows, size_t count);
