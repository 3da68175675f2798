#include "unit.h"

#include "record/session/arena_server.h"
#include "record/session/tick_policy.h"

enum { REVIEW_NS = 8 * MS, FLOOD = 400000, TRICKLE = 4000 };

static const struct timer_cost hardware = { 500, 2000 }, nested = { 14000, 27000 };

struct run {
	struct tick_policy policy;
	uint64_t now_ns;
};

static struct run run_on(struct timer_cost cost)
{
	return (struct run){ { .timer_cost = cost, .period_ns = 45000, .clock_read_ns = 10 }, 0 };
}

/* Counts the reviews that choose `mode`. One in `crowded_one_in` is crowded; 0 for none. */
static unsigned count(struct run *run, unsigned reviews, uint64_t events, unsigned crowded_one_in,
		      enum tick_mode mode)
{
	unsigned chosen = 0;
	for (unsigned i = 0; i < reviews; i++) {
		run->now_ns += REVIEW_NS;
		struct tick_review review = { run->now_ns, REVIEW_NS, events,
					      crowded_one_in && i % crowded_one_in == 0 };
		chosen += tick_policy_choose(&run->policy, review) == mode;
	}
	return chosen;
}

TEST(the_cost_of_timers_decides_who_ticks)
{
	struct run cheap = run_on(hardware), dear = run_on(nested);
	assert_int_equal(count(&cheap, 100, TRICKLE, 6, TICK_WAKE), 100);
	assert_int_equal(count(&dear, 100, TRICKLE, 6, TICK_LEND), 100);
	assert_int_equal(count(&dear, 100, 0, 0, TICK_REST), 100);
	dear.policy.period_ns = MS;
	assert_int_equal(count(&dear, 100, TRICKLE, 0, TICK_WAKE), 100);
}

TEST(a_crowded_machine_ticks_only_if_that_pays)
{
	struct run cheap = run_on(hardware), dear = run_on(nested);
	assert_int_equal(count(&cheap, 100, FLOOD, 1, TICK_WAKE), 100);
	assert_int_equal(count(&cheap, 100, TRICKLE, 1, TICK_GIVE_UP), 100);
	assert_int_equal(count(&dear, 100, FLOOD, 1, TICK_LEND), 7);
}

TEST(it_ticks_again_once_there_is_room)
{
	struct run run = run_on(nested);
	count(&run, 10000, FLOOD, 1, TICK_GIVE_UP);
	count(&run, 20000 * MS / REVIEW_NS, FLOOD, 0, TICK_GIVE_UP);
	assert_int_equal(count(&run, 100, FLOOD, 0, TICK_LEND), 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_cost_of_timers_decides_who_ticks),
		cmocka_unit_test(a_crowded_machine_ticks_only_if_that_pays),
		cmocka_unit_test(it_ticks_again_once_there_is_room),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
