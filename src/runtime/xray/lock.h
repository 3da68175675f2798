/* A lock for the API's rare calls. No sled waits for one. Only lock_try is for a signal handler. */
#pragma once

#include "runtime/sys.h"

struct lock {
	uint32_t held;
};

static inline bool lock_try(struct lock *lock)
{
	return compare_swap(&lock->held, 0, 1);
}

static inline void lock_take(struct lock *lock)
{
	while (!lock_try(lock))
		sys(SYS_sched_yield);
}

static inline void lock_release(struct lock *lock)
{
	store_release(&lock->held, 0);
}
