#include "analysis/histogram.h"

#include "base/memory.h"

/* When the buckets widen, this many of the largest loose values stay outside. */
enum { KEPT_LOOSE = HISTOGRAM_LOOSE_LIMIT / 2, GRAIN = 16 };

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void sort_loose(struct histogram *h)
{
	if (h->loose_count)
		qsort(h->loose, h->loose_count, sizeof *h->loose, compare_values);
}

static bool add_to_bucket(struct histogram *h, uint64_t value)
{
	uint32_t offset = histogram_bucket(value) - h->first;
	if (offset < h->span)
		h->buckets[offset]++;
	return offset < h->span;
}

static void widen(struct histogram *h)
{
	sort_loose(h);
	uint32_t first = histogram_bucket(h->min) / GRAIN * GRAIN;
	uint32_t end = histogram_bucket(h->loose[h->loose_count - KEPT_LOOSE - 1]) + 1;
	uint32_t span = (uint32_t)align_up(MAX(end, h->first + h->span), GRAIN) - first;
	uint64_t *buckets = xcalloc(span, sizeof *buckets);
	if (h->span)
		memcpy(buckets + (h->first - first), h->buckets, h->span * sizeof *buckets);
	free(h->buckets);
	h->buckets = buckets;
	h->first = first;
	h->span = span;
	uint32_t count = h->loose_count;
	h->loose_count = 0;
	for (uint32_t i = 0; i < count; i++)
		if (!add_to_bucket(h, h->loose[i]))
			h->loose[h->loose_count++] = h->loose[i];
}

void histogram_add_slowly(struct histogram *h, uint64_t value)
{
	h->min = h->count++ ? MIN(h->min, value) : value;
	h->max = MAX(h->max, value);
	if (h->loose_count == HISTOGRAM_LOOSE_LIMIT)
		widen(h);
	if (add_to_bucket(h, value))
		return;
	if (!h->span && !(h->loose_count & (h->loose_count - 1)))
		h->loose = xrealloc(h->loose, MAX(2 * h->loose_count, 1) * sizeof *h->loose);
	h->loose[h->loose_count++] = value;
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
		sort_loose(h);
	/* Positions run over the loose values, the buckets, and the loose values again. */
	while (*position < 2 * h->loose_count + h->span) {
		uint32_t at = (*position)++, offset = at - h->loose_count;
		if (offset < h->span) {
			uint64_t middle = bucket_middle(h->first + offset);
			*out = (struct histogram_bin){ MIN(MAX(middle, h->min), h->max),
						       h->buckets[offset] };
		} else {
			bool early = at < h->loose_count;
			uint64_t value = h->loose[early ? at : offset - h->span];
			*out = (struct histogram_bin){ value, (histogram_bucket(value) <
							       h->first) == early };
		}
		if (out->count)
			return true;
	}
	return false;
}

uint64_t histogram_at_rank(struct histogram *h, uint64_t rank)
{
	struct histogram_bin bin;
	uint64_t seen = 0;
	for (uint32_t position = 0; histogram_next(h, &position, &bin);)
		if ((seen += bin.count) >= rank)
			return bin.value;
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

size_t histogram_bands(struct histogram *h, struct histogram_band out[HISTOGRAM_BAND_LIMIT])
{
	struct histogram_bin bin;
	size_t count = 0;
	unsigned band = 0;
	for (uint32_t position = 0; histogram_next(h, &position, &bin);) {
		while (!count && band_end(band) <= bin.value && band_end(band) < UINT64_MAX)
			band++;
		for (; !count || (out[count - 1].to <= bin.value && out[count - 1].to < UINT64_MAX);
		     band++)
			out[count++] = (struct histogram_band){ band ? band_end(band - 1) : 0,
								band_end(band), 0 };
		out[count - 1].count += bin.count;
	}
	return count;
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->buckets);
	free(histogram->loose);
	*histogram = (struct histogram){ 0 };
}
