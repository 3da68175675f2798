/* Keeps a slow piece of the watcher's work to a part of its time. The cost is CPU time, so that a
 * watcher that was preempted in it does not hold back for long afterwards. */
#pragma once

#include "record/session/arena_server.h"

enum { RATE_LIMIT_PART = 10 };
#define RATE_LIMIT_SAVED_NS (200 * MS)

/* All zeros has its whole allowance. */
struct rate_limit {
	uint64_t paid_until, began; /* in nanoseconds: of the clock, and of the thread's CPU time */
};

static inline uint64_t thread_cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

/* False if the work must be left out. Otherwise rate_limit_end follows it. */
static inline bool rate_limit_begin(struct rate_limit *limit)
{
	if (limit->paid_until > monotonic_ns() + RATE_LIMIT_SAVED_NS)
		return false;
	limit->began = thread_cpu_ns();
	return true;
}

static inline void rate_limit_end(struct rate_limit *limit)
{
	uint64_t now = monotonic_ns();
	limit->paid_until =
		MAX(limit->paid_until, now) + (thread_cpu_ns() - limit->began) * RATE_LIMIT_PART;
}
