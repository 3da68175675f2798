#include "synthetic.h"

#include "trace/trace.h"

/* The next of a seeded series of events with steps and pauses of every size. */
static void advance(uint64_t *seed, struct event *event)
{
	uint64_t move = random_magnitude(seed, 48);
	event->kind = EVENT_ENTRY + (uint32_t)(random_next(seed) % 4);
	event->function = 1 + (uint32_t)random_magnitude(seed, 14);
	event->sp = (random_next(seed) % 2 ? event->sp + move : event->sp - move) & SLOT_FIELD_MASK;
	event->time += 1 + random_magnitude(seed, 39);
}

TEST(events_come_back_as_they_were_written)
{
	enum { EVENTS = 200000 };
	struct synthetic file;
	struct event expected = { 0 };
	uint64_t seed = 1;
	synthetic_begin(&file);
	for (int i = 0; i < EVENTS; i++) {
		advance(&seed, &expected);
		synthetic_add(&file, expected.kind, expected.function, expected.sp, expected.time);
	}
	synthetic_end(&file);
	assert_true(expected.time > SLOT_FIELD_MASK); /* so the slots' clock has wrapped */

	struct catalog catalog = { 0 };
	struct error err;
	struct trace *trace = trace_open(file.path, &catalog, &err);
	unlink(file.path);
	assert_non_null(trace);
	expected = (struct event){ 0 };
	seed = 1;
	for (struct batch batch; trace->ops->peek(trace, &batch);
	     trace->ops->consume(trace, batch.count)) {
		for (const struct event *event = batch.events; event < batch.events + batch.count;
		     event++) {
			advance(&seed, &expected);
			assert_int_equal(event->kind, expected.kind);
			assert_int_equal(event->sp, expected.sp);
			assert_int_equal(event->time, expected.time);
			const char *name = catalog_name(&catalog, event->function);
			assert_int_equal(strtoul(name + strlen("function#"), NULL, 10),
					 expected.function);
		}
	}
	assert_int_equal(trace->events_read, EVENTS);
	trace_close(trace);
	catalog_free(&catalog);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		events_come_back_as_they_were_written) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
