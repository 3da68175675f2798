/* A trace past a stated limit is refused, within 1 GB of address space. */
#include "synthetic.h"

#include <sys/resource.h>

#include "analysis/profile/profile.h"
#include "trace/index.h"

#define STACK_TOP (UINT64_C(1) << 46)

/* Returns the error, or else the last warning. */
static char *read_verdict(struct synthetic *file)
{
	struct catalog catalog = { 0 };
	struct error err = { 0 };
	struct profile profile;
	struct replay replay = { 0 };
	synthetic_end(file);
	profile_init(&profile, NULL);
	struct trace *trace = trace_open(file->path, &catalog, &err);
	unlink(file->path);
	bool read = trace && calls_replay(trace, &profile.sink, &replay, &err);
	char *verdict =
		xstrdup(read && trace->warnings.count ? *vec_last(&trace->warnings) : err.text);
	if (trace)
		trace_close(trace);
	vec_free(&replay.open_stacks);
	profile_free(&profile);
	catalog_free(&catalog);
	return verdict;
}

static void assert_verdict(struct synthetic *file, const char *expected)
{
	char *verdict = read_verdict(file);
	if (!strstr(verdict, expected))
		assert_string_equal(verdict, expected);
	free(verdict);
}

static void add_nested(struct synthetic *file, uint64_t depth)
{
	for (uint64_t i = 0; i < depth; i++)
		synthetic_add(file, TAG_ENTRY, 1, STACK_TOP - 16 * i, i);
}

TEST(depth)
{
	struct synthetic file;
	synthetic_begin(&file);
	add_nested(&file, CALL_DEPTH_LIMIT);
	assert_verdict(&file, "names of 1 function are missing");
	synthetic_begin(&file);
	add_nested(&file, CALL_DEPTH_LIMIT + 1);
	assert_verdict(&file, "limit of 4,194,304");
}

TEST(depth_of_all_threads_together)
{
	struct synthetic file;
	synthetic_begin(&file);
	for (int i = 0; i < 30; i++) {
		add_nested(&file, CALL_DEPTH_LIMIT / 5);
		synthetic_next_thread(&file);
	}
	assert_verdict(&file, "limit of 4,194,304");
}

TEST(coroutines)
{
	struct synthetic file;
	synthetic_begin(&file);
	synthetic_add_thread_note(&file, STACK_TOP, STACK_TOP + 4096);
	for (uint64_t i = 1; i <= COROUTINE_LIMIT + 1; i++)
		synthetic_add(&file, TAG_ENTRY, 1, i << 16, i);
	assert_verdict(&file, "limit of 1,048,576 coroutine stacks");
}

TEST(threads)
{
	struct synthetic file;
	synthetic_begin(&file);
	for (uint32_t i = 0; i <= TRACE_THREAD_LIMIT; i++) {
		add_nested(&file, 1);
		synthetic_next_thread(&file);
	}
	assert_verdict(&file, "limit of 1,048,576 threads");
}

TEST(functions)
{
	struct synthetic file;
	synthetic_begin(&file);
	for (uint32_t i = 0; i < TRACE_FUNCTION_LIMIT + 1000; i++)
		synthetic_add(&file, TAG_ENTRY, i, STACK_TOP, i);
	assert_verdict(&file, "limit of 1,048,576 functions");
}

int main(void)
{
#ifndef __SANITIZE_ADDRESS__ /* which reserves terabytes */
	setrlimit(RLIMIT_AS, &(struct rlimit){ 1 << 30, 1 << 30 });
#endif
	const struct CMUnitTest tests[] = { cmocka_unit_test(depth),
					    cmocka_unit_test(depth_of_all_threads_together),
					    cmocka_unit_test(coroutines), cmocka_unit_test(threads),
					    cmocka_unit_test(functions) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
