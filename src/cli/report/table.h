/* The text table of `fluoro report`, with its footnotes. Its columns adapt to the terminal. */
#pragma once

#include "analysis/profile/rows.h"

/* Prints `shown` of the `count` rows, and says so if that leaves some out. */
void report_table_print(const struct catalog *catalog, const struct profile_row *rows, size_t count,
			size_t shown, enum measure sort_key, bool has_states);
/* Breaks down the self time of those that ran most, where samples show more than their own code. */
void report_samples_print(const struct reader *reader, const struct profile_row *rows,
			  size_t count);
