/* The spool gives each list back in order, from memory and from its file. */
#include "base/cursor.h"
#include "export/speedscope/spool.h"
#include "unit.h"

enum { LISTS = 300, PAIRS = 3000000 };

struct expected {
	uint64_t seed, count;
};

static void check_run(void *context, const byte_vec *run)
{
	struct expected *expected = context;
	for (struct cursor c = cursor_over(run->items, run->count); cursor_more(&c);) {
		assert_int_equal(cursor_varint(&c), expected->count++);
		assert_int_equal(cursor_varint(&c), random_magnitude(&expected->seed, 64));
	}
}

TEST(lists_of_very_different_lengths_come_back_whole)
{
	struct error failure = { 0 };
	struct spool spool = { .failure = &failure };
	struct expected written[LISTS];
	uint64_t seed = 1;
	vec_extend(&spool.lists, LISTS);
	for (uint32_t list = 0; list < LISTS; list++)
		written[list] = (struct expected){ .seed = list };
	for (uint32_t i = 0; i < PAIRS; i++) {
		uint32_t list = (uint32_t)random_magnitude(&seed, 8);
		spool_add(&spool, list, written[list].count++,
			  random_magnitude(&written[list].seed, 64));
	}
	assert_true(spool.file_size > PAIRS * 4);
	for (uint32_t list = 0; list < LISTS; list++) {
		struct expected read = { .seed = list };
		spool_read(&spool, list, check_run, &read);
		assert_int_equal(read.count, written[list].count);
	}
	assert_int_equal(failure.kind, 0);
	spool_free(&spool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_of_very_different_lengths_come_back_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
