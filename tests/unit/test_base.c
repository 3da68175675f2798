#include "unit.h"

#include <locale.h>

#include "base/file.h"
#include "base/map.h"
#include "base/output.h"
#include "base/shorten.h"
#include "base/units.h"
#include "object/demangle.h"

TEST(map_agrees_with_an_array)
{
	uint64_t seed = 1, model[300] = { 0 };
	struct map map = { 0 };
	for (uint64_t step = 1; step < 200000; step++) {
		uint64_t key = random_next(&seed) % COUNT_OF(model);
		assert_int_equal(map_get(&map, key << 32), model[key]);
		if (random_next(&seed) % 2) {
			map_put(&map, key << 32, model[key] = step);
		} else {
			assert_int_equal(map_take(&map, key << 32), model[key]);
			model[key] = 0;
		}
	}
	map_each (entry, &map) {
		assert_int_equal(entry->value, model[entry->key >> 32]);
		model[entry->key >> 32] = 0;
	}
	for (size_t key = 0; key < COUNT_OF(model); key++)
		assert_int_equal(model[key], 0);
	map_free(&map);
	assert_null(map_next(&map, 0));
}

TEST(output_reaches_a_temporary_file_in_order)
{
	struct file file = { .fd = file_open_temporary() };
	struct output out = { .file = fdopen(file.fd, "w") };
	for (uint32_t i = 0; i < 200000; i++)
		output_write(&out, &i, sizeof i);
	assert_true(output_finish(&out));
	for (uint32_t i = 0, found; i < 200000; i += 997) {
		assert_true(file_read(&file, i * sizeof i, sizeof i, &found));
		assert_int_equal(found, i);
	}
	fclose(out.file);
}

TEST(output_keeps_its_first_failure)
{
	struct output out = { .file = fopen("/dev/full", "we"), .name = "it" };
	output_print(&out, "%d", 1);
	assert_false(output_finish(&out));
	assert_string_equal(out.failure.text, "cannot write it: No space left on device");
	fclose(out.file);
}

TEST(units_fit_the_value)
{
	assert_string_equal(units_time(999).text, "999 ns");
	assert_string_equal(units_time(1250).text, "1.25 us");
	assert_string_equal(units_time(9996).text, "10.0 us");
	assert_string_equal(units_time(999600).text, "1.00 ms");
	assert_string_equal(units_time(7200000000000).text, "7200 s");
	assert_string_equal(units_size(3200000).text, "3.20 MB");
	assert_string_equal(units_count(100).text, "100");
	assert_string_equal(units_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void check_shortened(const char *name, size_t width, const char *expected)
{
	char *copy = xstrdup(name);
	shorten_name(copy, width);
	assert_string_equal(copy, expected);
	free(copy);
}

TEST(names_lose_their_innermost_parts_first)
{
	const char *name = "ns::Table<std::pair<long, long> >::find(Key<text> const&)";
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	check_shortened(name, 80, name);
	check_shortened(name, 50, "ns::Table<std::pair<..> >::find(Key<..> const&)");
	check_shortened(name, 30, "ns::Table<..>::find(..)");
	check_shortened(name, 12, "..::find(..)");
	check_shortened("Box<element>::operator<<(Stream&)", 25, "Box<..>::operator<<(..)");
	check_shortened("関数の名前", 7, "..名前");
}

static void check_demangled(const char *const *symbols, size_t count, const char *expected)
{
	char *name = demangle_set(symbols, count);
	assert_string_equal(name, expected);
	free(name);
}

TEST(symbols_at_one_address_make_one_name)
{
	check_demangled((const char *[]){ "_ZN1AC1Ev", "_ZN1AC2Ev" }, 2, "A::A()");
	check_demangled((const char *[]){ "g", "f.llvm.1234" }, 2, "f|g");
	check_demangled((const char *[]){ "_ZN3fib3fib17h0123456789abcdefE" }, 1, "fib::fib");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(output_reaches_a_temporary_file_in_order),
		cmocka_unit_test(output_keeps_its_first_failure),
		cmocka_unit_test(units_fit_the_value),
		cmocka_unit_test(names_lose_their_innermost_parts_first),
		cmocka_unit_test(symbols_at_one_address_make_one_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
