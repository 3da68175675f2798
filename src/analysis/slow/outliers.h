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
};

struct outliers {
	struct sink sink;
	bool nested;
	VEC(struct histogram) durations; /* by function */
	VEC(struct outlier_row) rows;
};

/* Unless `nested` is set, only the outermost call of a recursion counts. */
void outliers_init(struct outliers *outliers, bool nested);
/* Fills `rows`, costliest first, with the functions that have outliers. */
void outliers_finish(struct outliers *outliers);
void outliers_free(struct outliers *outliers);

/* Finds the outliers of one function. `durations` must not be empty. */
struct outlier_row outliers_measure(uint32_t function, struct histogram *durations);
