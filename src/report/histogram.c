#include "report/histogram.h"

#include "base/memory.h"

/* Widens the buckets to cover the smallest and the largest value. */
static void cover(struct histogram *h)
{
	enum { GRAIN = 16 };
	uint32_t first = histogram_bucket(h->min) / GRAIN * GRAIN;
	uint32_t span = (uint32_t)align_up(histogram_bucket(h->max) + 1, GRAIN) - first;
	uint64_t *buckets = xcalloc(span, sizeof *buckets);
	if (h->span)
		memcpy(buckets + (h->first - first), h->values, h->span * sizeof *buckets);
	else
		for (uint64_t i = 0; i < h->count; i++)
			buckets[histogram_bucket(h->values[i]) - first]++;
	free(h->values);
	h->values = buckets;
	h->first = first;
	h->span = span;
}

void histogram_add_slowly(struct histogram *h, uint64_t value)
{
	h->min = h->count ? MIN(h->min, value) : value;
	h->max = MAX(h->max, value);
	if (h->count < HISTOGRAM_EXACT_COUNT) {
		if (!(h->count & (h->count - 1)))
			h->values = xrealloc(h->values, MAX(2 * h->count, 1) * sizeof *h->values);
		h->values[h->count] = value;
	} else {
		cover(h);
		h->values[histogram_bucket(value) - h->first]++;
	}
	h->count++;
}

static uint64_t bucket_middle(uint32_t bucket)
{
	uint32_t shift = MAX(bucket >> HISTOGRAM_STEP_BITS, 1) - 1;
	uint64_t low = (uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << shift;
	return low + (UINT64_C(1) << shift) / 2;
}

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

uint64_t histogram_percentile(struct histogram *h, unsigned percent)
{
	if (!h->count)
		return 0;
	uint64_t rank = MAX((h->count * percent + 99) / 100, 1);
	if (!h->span) {
		qsort(h->values, h->count, sizeof *h->values, compare_values);
		return h->values[rank - 1];
	}
	uint32_t offset = 0;
	for (uint64_t seen = h->values[0]; seen < rank; seen += h->values[offset])
		offset++;
	return MIN(MAX(bucket_middle(h->first + offset), h->min), h->max);
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->values);
	*histogram = (struct histogram){ 0 };
}
