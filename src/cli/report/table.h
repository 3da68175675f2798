/* The text table of `fluoro report`, with its footnotes. Its columns adapt to the terminal. */
#pragma once

#include "analysis/profile/rows.h"

#define TABLE_MEASURES                                                                             \
	"self|total|calls|mean|min|p50|p90|p99|p999|max|uncertain|cpu|blocked|preempted"

struct table_style {
	enum measure columns[MEASURE_COUNT];
	size_t count;
	enum measure sort_key; /* MEASURE_COUNT stands for the name */
	bool is_chosen;        /* the user gave the columns */
	bool has_states;
};

/* From the values of --columns and --sort, which may be NULL. */
bool table_style_parse(const char *names, const char *sort, struct table_style *out,
		       struct error *err);
/* Prints `shown` of the `count` rows, and says so if that leaves some out. */
void report_table_print(const struct catalog *catalog, const struct profile_row *rows, size_t count,
			size_t shown, const struct table_style *style);
/* Breaks down the self time of those that ran most, where samples show more than their own code. */
void report_samples_print(const struct reader *reader, const struct profile_row *rows,
			  size_t count);
