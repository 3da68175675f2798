/* A trace past a stated limit is refused, within 1 GB of address space. */
#include "synthetic.h"

#include <sys/resource.h>

#include "analysis/profile/profile.h"
#include "trace/clock_rate.h"
#include "trace/read/index.h"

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

static void add_short_threads(struct synthetic *file, uint64_t count)
{
	file->header.flags = CHUNK_ENDS_STREAM;
	for (uint64_t i = 0; i < count; i++) {
		synthetic_add(file, TAG_ENTRY, 1, STACK_TOP, 10 * i + 1);
		synthetic_add(file, TAG_EXIT, 1, STACK_TOP, 10 * i + 2);
		synthetic_next_thread(file);
	}
}

static size_t count_calls(struct trace *trace, struct time_window window)
{
	struct replay replay = { .from = window.from, .to = window.to };
	struct profile profile;
	struct error err;
	profile_init(&profile, NULL);
	assert_true(calls_replay(trace, &profile.sink, &replay, &err));
	profile_flush(&profile);
	size_t calls = profile.tallies.items[0].durations.count;
	profile_free(&profile);
	vec_free(&replay.open_stacks);
	trace_close(trace);
	return calls;
}

TEST(threads)
{
	enum { THREADS = 1100000 };
	const struct time_window window = { 5000000, 5001000 };
	struct catalog catalog = { 0 };
	struct synthetic file;
	struct error err;
	synthetic_begin(&file);
	add_short_threads(&file, THREADS);
	synthetic_end(&file);
	struct trace *whole = trace_open(file.path, &catalog, &err);
	struct trace *part = trace_open_window(file.path, &catalog, window, &err);
	unlink(file.path);
	assert_in_range(part->threads.count, 100, THREADS / 10);
	assert_int_equal(count_calls(part, window), 100);
	assert_int_equal(count_calls(whole, WHOLE_TRACE), THREADS);
	catalog_free(&catalog);
}

/* A reading every millisecond of a 2 GHz counter, with one step at each place in turn. */
TEST(clock_steps)
{
	for (uint64_t readings = 3; readings < 100; readings += 12) {
		for (uint64_t place = 1; place <= readings; place++) {
			struct clock_rate rate = { 0 };
			uint64_t step = UINT64_C(4000000000);
			for (uint64_t i = 0; i <= readings; i++) {
				struct clock_pair pair = { i * 2000000, i * 1000000 + i % 3 * 20 };
				*(place % 2 ? &pair.ticks : &pair.ns) += i < place ? 0 : step;
				clock_rate_add(&rate, pair);
			}
			struct clock_estimate estimate = clock_rate_estimate(&rate);
			assert_in_range((uint64_t)(estimate.ns_per_tick * 1e5), 49990, 50010);
			assert_in_range(estimate.step_ns, step / 3, step + step / 100);
		}
	}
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
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(depth),       cmocka_unit_test(depth_of_all_threads_together),
		cmocka_unit_test(coroutines),  cmocka_unit_test(threads),
		cmocka_unit_test(clock_steps), cmocka_unit_test(functions)
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
