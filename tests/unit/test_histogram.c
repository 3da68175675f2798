#include "unit.h"

#include "analysis/histogram.h"
#include "base/memory.h"

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void check_percentiles(uint64_t seed, size_t count, unsigned bits)
{
	uint64_t *values = xcalloc(count, sizeof *values);
	struct histogram histogram = { 0 };
	for (size_t i = 0; i < count; i++) {
		/* Half of the runs start high, so that later values fall below the buckets. */
		values[i] =
			random_magnitude(&seed, bits) + (count % 2 && i < count / 2 ? 100000 : 0);
		histogram_add(&histogram, values[i]);
	}
	qsort(values, count, sizeof *values, compare_values);
	assert_int_equal(histogram.count, count);
	assert_int_equal(histogram.min, values[0]);
	assert_int_equal(histogram.max, values[count - 1]);
	for (unsigned percent = 1; percent <= 100; percent++) {
		uint64_t exact = values[(count * percent + 99) / 100 - 1];
		uint64_t allowed = count <= HISTOGRAM_EXACT_LIMIT ? 0 : exact / 128;
		assert_in_range(histogram_percentile(&histogram, percent), exact - allowed,
				exact + allowed);
	}
	histogram_free(&histogram);
	free(values);
}

TEST(percentiles_are_within_the_stated_error)
{
	for (uint64_t seed = 1; seed <= 400; seed++)
		check_percentiles(seed, seed < 200 ? seed : seed * 13, 1 + (unsigned)seed % 62);
}

TEST(rare_outliers_take_no_buckets)
{
	struct histogram histogram = { 0 };
	for (uint64_t i = 0; i < 100000; i++)
		histogram_add(&histogram, i % 5000 ? 40 + i % 20 : 4000000 + i);
	assert_in_range(histogram.span, 20, 48);
	assert_int_equal(histogram_percentile(&histogram, 100), 4095000);
	histogram_free(&histogram);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_within_the_stated_error),
		cmocka_unit_test(rare_outliers_take_no_buckets),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
