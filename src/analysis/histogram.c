#include "analysis/histogram.h"

#include "base/memory.h"

/* When the buckets widen, the KEPT_EXACT largest values stay outside them, so that a few outliers
 * do not cost many empty buckets. */
enum { KEPT_EXACT = HISTOGRAM_EXACT_LIMIT / 2, GROWTH_STEP = 16 };

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void sort_exact(struct histogram *h)
{
	if (h->exact_count)
		qsort(h->exact, h->exact_count, sizeof *h->exact, compare_values);
}

static bool add_to_bucket(struct histogram *h, uint64_t value)
{
	uint32_t offset = histogram_bucket(value) - h->first;
	if (offset < h->span)
		h->buckets[offset]++;
	return offset < h->span;
}

/* Adds the buckets from `first` until before `end`. */
static void cover(struct histogram *h, uint32_t first, uint32_t end)
{
	first = (h->span ? MIN(first, h->first) : first) / GROWTH_STEP * GROWTH_STEP;
	uint32_t span = (uint32_t)align_up(MAX(end, h->first + h->span), GROWTH_STEP) - first;
	uint64_t *buckets = xcalloc(span, sizeof *buckets);
	if (h->span)
		memcpy(buckets + (h->first - first), h->buckets, h->span * sizeof *buckets);
	free(h->buckets);
	h->buckets = buckets;
	h->first = first;
	h->span = span;
	uint32_t count = h->exact_count;
	h->exact_count = 0;
	for (uint32_t i = 0; i < count; i++)
		if (!add_to_bucket(h, h->exact[i]))
			h->exact[h->exact_count++] = h->exact[i];
}

static void widen(struct histogram *h)
{
	sort_exact(h);
	cover(h, histogram_bucket(h->min),
	      histogram_bucket(h->exact[h->exact_count - KEPT_EXACT - 1]) + 1);
}

void histogram_add_slowly(struct histogram *h, uint64_t value)
{
	h->min = h->count++ ? MIN(h->min, value) : value;
	h->max = MAX(h->max, value);
	if (h->exact_count == HISTOGRAM_EXACT_LIMIT)
		widen(h);
	if (add_to_bucket(h, value))
		return;
	if (!h->span && !(h->exact_count & (h->exact_count - 1)))
		h->exact = xrealloc(h->exact, MAX(2 * h->exact_count, 1) * sizeof *h->exact);
	h->exact[h->exact_count++] = value;
}

void histogram_merge(struct histogram *sum, const struct histogram *more)
{
	if (more->span) {
		sum->exact = xrealloc(sum->exact, HISTOGRAM_EXACT_LIMIT * sizeof *sum->exact);
		cover(sum, more->first, more->first + more->span);
		for (uint32_t i = 0; i < more->span; i++)
			sum->buckets[more->first - sum->first + i] += more->buckets[i];
		sum->min = sum->count ? MIN(sum->min, more->min) : more->min;
		sum->max = MAX(sum->max, more->max);
		sum->count += more->count - more->exact_count;
	}
	for (uint32_t i = 0; i < more->exact_count; i++)
		histogram_add_slowly(sum, more->exact[i]);
}

static uint64_t bucket_middle(uint32_t bucket)
{
	uint32_t shift = MAX(bucket >> HISTOGRAM_STEP_BITS, 1) - 1;
	uint64_t low = (uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << shift;
	return low + (UINT64_C(1) << shift) / 2;
}

bool histogram_next(struct histogram *h, uint32_t *position, struct histogram_bin *out)
{
	if (!*position)
		sort_exact(h);
	/* Visit the exact values below the buckets, the buckets, and the exact values above. */
	while (*position < 2 * h->exact_count + h->span) {
		uint32_t at = (*position)++, offset = at - h->exact_count;
		if (offset < h->span) {
			uint64_t middle = bucket_middle(h->first + offset);
			*out = (struct histogram_bin){ MIN(MAX(middle, h->min), h->max),
						       h->buckets[offset] };
		} else {
			bool early = at < h->exact_count;
			uint64_t value = h->exact[early ? at : offset - h->span];
			*out = (struct histogram_bin){ value, (histogram_bucket(value) <
							       h->first) == early };
		}
		if (out->count)
			return true;
	}
	return false;
}

/* Which of many values are kept exactly depends on their order, and the result must not. */
static uint64_t rounded(const struct histogram *h, uint64_t value)
{
	return h->count <= HISTOGRAM_EXACT_LIMIT
		       ? value
		       : MIN(MAX(bucket_middle(histogram_bucket(value)), h->min), h->max);
}

uint64_t histogram_at_rank(struct histogram *h, uint64_t rank)
{
	if (rank == h->count)
		return h->max;
	struct histogram_bin bin;
	uint64_t seen = 0;
	for (uint32_t position = 0; histogram_next(h, &position, &bin);)
		if ((seen += bin.count) >= rank)
			return rounded(h, bin.value);
	return 0;
}

uint64_t histogram_percentile(struct histogram *h, unsigned percent)
{
	return histogram_at_rank(h, MAX((h->count * percent + 99) / 100, 1));
}

double histogram_low_mean(struct histogram *h, double share)
{
	double wanted = MAX(share * (double)h->count, 1), left = wanted, sum = 0;
	struct histogram_bin bin;
	for (uint32_t position = 0; left > 0 && histogram_next(h, &position, &bin);) {
		double taken = MIN(left, (double)bin.count);
		sum += taken * (double)bin.value;
		left -= taken;
	}
	return sum / wanted;
}

static uint64_t band_end(unsigned band)
{
	static const uint8_t steps[] = { 1, 2, 5 };
	uint64_t end = steps[band % COUNT_OF(steps)];
	for (unsigned decade = 0; decade < band / COUNT_OF(steps); decade++)
		if (__builtin_mul_overflow(end, 10, &end))
			return UINT64_MAX;
	return end;
}

size_t histogram_bands(struct histogram *h, uint64_t resolution,
		       struct histogram_band out[HISTOGRAM_BAND_LIMIT])
{
	struct histogram_bin bin;
	size_t count = 0;
	unsigned band = 0;
	for (uint32_t position = 0; histogram_next(h, &position, &bin);) {
		while (!count && (band_end(band) <= bin.value || band_end(band) < resolution) &&
		       band_end(band) < UINT64_MAX)
			band++;
		for (; !count || (out[count - 1].to <= bin.value && out[count - 1].to < UINT64_MAX);
		     band++)
			out[count++] = (struct histogram_band){
				band && band_end(band - 1) >= resolution ? band_end(band - 1) : 0,
				band_end(band), 0
			};
		out[count - 1].count += bin.count;
	}
	return count;
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->buckets);
	free(histogram->exact);
	*histogram = (struct histogram){ 0 };
}
