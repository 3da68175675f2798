/* The fast formatting of numbers agrees with printf. */
#include <inttypes.h>
#include <stdio.h>

#include "base/put.h"
#include "unit.h"

static void check(uint64_t number)
{
	char ours[NUMBER_SIZE_LIMIT + 1], theirs[NUMBER_SIZE_LIMIT + 1];
	*put_number(ours, number) = '\0';
	snprintf(theirs, sizeof theirs, "%" PRIu64, number);
	assert_string_equal(ours, theirs);
}

TEST(every_group_of_four_digits)
{
	for (uint64_t group = 0; group < 10000; group++) {
		check(group);
		check(group * 10000 + 9999 - group);
		check(group * 1000100010001);
	}
}

TEST(every_length)
{
	for (uint64_t power = 1, digits = 1; digits <= NUMBER_SIZE_LIMIT; digits++, power *= 10) {
		check(power - 1);
		check(power);
	}
	check(UINT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_group_of_four_digits),
		cmocka_unit_test(every_length),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
