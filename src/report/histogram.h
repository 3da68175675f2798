/* Durations in bounded memory. A percentile is exact for up to HISTOGRAM_EXACT_COUNT values and
 * for values below 128; otherwise it is within 1/128 (0.79%) of the true one. */
#pragma once

#include "format/common.h"

enum { HISTOGRAM_EXACT_COUNT = 64, HISTOGRAM_STEP_BITS = 6, HISTOGRAM_STEPS = 64 };

/* All zeros is empty. */
struct histogram {
	uint64_t count, min, max;
	uint64_t *values;     /* the values while they are few, then the buckets' counts */
	uint32_t first, span; /* the buckets that `values` covers; no span while they are few */
};

/* Each doubling of the value has HISTOGRAM_STEPS buckets of equal width. */
static inline uint32_t histogram_bucket(uint64_t value)
{
	uint32_t shift =
		63 - HISTOGRAM_STEP_BITS - (uint32_t)__builtin_clzll(value | HISTOGRAM_STEPS);
	return (shift << HISTOGRAM_STEP_BITS) + (uint32_t)(value >> shift);
}

void histogram_add_slowly(struct histogram *histogram, uint64_t value);

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	uint32_t offset = histogram_bucket(value) - histogram->first;
	if (unlikely(offset >= histogram->span)) {
		histogram_add_slowly(histogram, value);
		return;
	}
	histogram->values[offset]++;
	histogram->count++;
	histogram->min = MIN(histogram->min, value);
	histogram->max = MAX(histogram->max, value);
}

/* The smallest value that `percent` percent of the values do not exceed; 0 if there are none. */
uint64_t histogram_percentile(struct histogram *histogram, unsigned percent);
void histogram_free(struct histogram *histogram);
