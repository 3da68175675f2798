#include "record/session/timer_cost.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/session/arena_server.h"

enum { TRIALS = 7, DELAY_NS = 50000 };

/* Nothing waits for the timer, so its interrupt is the longest gap in a loop of clock readings. */
static struct timer_cost measure_once(int timer)
{
	uint64_t start = monotonic_ns();
	timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = DELAY_NS }, NULL);
	uint64_t armed = monotonic_ns(), longest = 0;
	for (uint64_t last = armed, now; last < armed + UINT64_C(2) * DELAY_NS; last = now) {
		now = monotonic_ns();
		longest = MAX(longest, now - last);
	}
	return (struct timer_cost){ armed - start, longest };
}

static int compare_sums(const void *left, const void *right)
{
	const struct timer_cost *a = left, *b = right;
	return COMPARE(a->arming_ns + a->interrupt_ns, b->arming_ns + b->interrupt_ns);
}

struct timer_cost timer_cost_measure(void)
{
	struct timer_cost trials[TRIALS];
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	for (size_t i = 0; i < TRIALS; i++)
		trials[i] = measure_once(timer);
	close(timer);
	qsort(trials, TRIALS, sizeof *trials, compare_sums);
	return trials[TRIALS / 2];
}
