#include "unit.h"

#include <time.h>
#include <unistd.h>

#include "record/activity/perf_events.h"
#include "record/session/arena_server.h"

enum { NAPS = 5 };

static void work_and_nap(struct perf_events *events, size_t counts[PERF_LOST + 1])
{
	for (int i = 0; i < NAPS; i++) {
		for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;)
			for (volatile int step = 0; step < 100000; step++)
				continue;
		usleep(20000);
	}
	perf_note_vec notes = { 0 };
	perf_events_read(events, UINT64_MAX, &notes);
	vec_each (note, &notes)
		counts[note->kind]++;
	vec_free(&notes);
}

TEST(switches_go_on_after_samples_stop)
{
	struct perf_events events = { 0 };
	size_t before[PERF_LOST + 1] = { 0 }, after[PERF_LOST + 1] = { 0 };
	if (!perf_events_open(&events, (struct sampling){ 1 * MS, .can_stop = true }))
		skip();
	assert_true(perf_events_follow(&events, gettid()));
	work_and_nap(&events, before);
	perf_events_stop_sampling(&events);
	work_and_nap(&events, before); /* a sample may have come just before the stop */
	work_and_nap(&events, after);
	perf_events_close(&events);
	assert_true(before[PERF_SAMPLED] > 0);
	assert_int_equal(after[PERF_SAMPLED], 0);
	assert_true(after[PERF_BLOCKED] > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(switches_go_on_after_samples_stop) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
