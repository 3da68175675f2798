/* The ranking of `fluoro slow` without a name: a sink that keeps a histogram for each function, and
 * then orders functions by the time that their unusually long calls cost. */
#pragma once

#include "analysis/histogram.h"
#include "calls/calls.h"

struct outlier_row {
	uint32_t function;
	uint64_t calls, median, max;
	uint64_t fence;       /* a longer call is an outlier */
	uint64_t count, cost; /* of the outliers; the cost is what they took beyond the median */
	bool triggered;
};

struct outliers {
	struct sink sink;
	bool nested;
	VEC(struct histogram) durations; /* by function */
	VEC(struct outlier_row) rows;
};

/* Unless `nested` is set, only the outermost call of a recursion counts. */
void outliers_init(struct outliers *outliers, bool nested);
/* Fills `rows`, with the functions that fired a trigger and then those that have outliers, each
 * costliest first. */
void outliers_finish(struct outliers *outliers, const struct catalog *catalog);
void outliers_free(struct outliers *outliers);
