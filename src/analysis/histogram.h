/* A histogram of durations, for percentiles in little memory. Logarithmic buckets cover the range
 * in which values are many, and the few values outside it are kept exactly. A percentile is exact
 * for up to HISTOGRAM_EXACT_LIMIT values and for values below 128. Otherwise it is within 1/128
 * (0.79%) of the true one. */
#pragma once

#include <stdbool.h>

#include "format/common.h"

enum { HISTOGRAM_EXACT_LIMIT = 64, HISTOGRAM_STEP_BITS = 6, HISTOGRAM_STEPS = 64 };

/* All zeros is empty. */
struct histogram {
	uint64_t *buckets;
	uint32_t first, span; /* the number of buckets[0], and how many there are */
	uint64_t count, min, max;
	uint64_t *exact; /* the values outside the buckets */
	uint32_t exact_count;
};

/* Each doubling of the value has HISTOGRAM_STEPS buckets of equal width. */
static inline uint32_t histogram_bucket(uint64_t value)
{
	/* A float's exponent is the top bit's position, and cheaper than x86-64's bit scan. */
	union {
		double real;
		uint64_t bits;
	} scaled = { (double)(int64_t)(value >> HISTOGRAM_STEP_BITS | 1) };
	uint32_t shift = (uint32_t)(scaled.bits >> 52) - 1023;
	return (shift << HISTOGRAM_STEP_BITS) + (uint32_t)(value >> shift);
}

void histogram_add_slowly(struct histogram *histogram, uint64_t value);

static inline void histogram_prefetch(const struct histogram *histogram, uint64_t value)
{
	uint32_t offset = histogram_bucket(value) - histogram->first;
	__builtin_prefetch(
		(const void *)((uintptr_t)histogram->buckets + offset * sizeof(uint64_t)), 1);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	uint32_t offset = histogram_bucket(value) - histogram->first;
	if (unlikely(offset >= histogram->span || value < histogram->min ||
		     value > histogram->max)) {
		histogram_add_slowly(histogram, value);
		return;
	}
	histogram->buckets[offset]++;
	histogram->count++;
}

void histogram_merge(struct histogram *sum, const struct histogram *more);

/* The smallest value that `percent` percent of the values do not exceed; 0 if there are none. */
uint64_t histogram_percentile(struct histogram *histogram, unsigned percent);
/* The value at `rank`, which is from 1 to the count. */
uint64_t histogram_at_rank(struct histogram *histogram, uint64_t rank);

struct histogram_bin {
	uint64_t value, count;
};

/* Gives the values in rising order, until it returns false. `*position` starts at 0. */
bool histogram_next(struct histogram *histogram, uint32_t *position, struct histogram_bin *out);
/* The mean of the smallest values: `share` of them, but at least one. 0 if there are none. */
double histogram_low_mean(struct histogram *histogram, double share);

/* The values from `from` up to but not including `to`. */
struct histogram_band {
	uint64_t from, to, count;
};

enum { HISTOGRAM_BAND_LIMIT = 60 };

/* Sums the values in bands that end at 1, 2, 5, 10, 20 and so on, from the first that has any to
 * the last. Those up to `resolution` are one. Returns how many there are. */
size_t histogram_bands(struct histogram *histogram, uint64_t resolution,
		       struct histogram_band out[HISTOGRAM_BAND_LIMIT]);
void histogram_free(struct histogram *histogram);
