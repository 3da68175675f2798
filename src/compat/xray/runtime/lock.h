/* A spin lock for the rare calls of XRay's API. No sled ever waits for one. In a signal handler
 * only lock_try is safe, because the interrupted code may hold the lock. */
#pragma once

#include "runtime/sys/sys.h"

struct lock {
	uint32_t holder; /* a process id, so that a forked child finds the lock free */
};

static inline bool lock_try(struct lock *lock)
{
	uint32_t pid = (uint32_t)sys(SYS_getpid), holder = load_relaxed(&lock->holder);
	return holder != pid && compare_swap(&lock->holder, holder, pid);
}

static inline struct lock *lock_take(struct lock *lock)
{
	while (!lock_try(lock))
		sys(SYS_sched_yield);
	return lock;
}

static inline void lock_release(struct lock *const *held)
{
	store_release(&(*held)->holder, 0);
}

/* Releases a lock that is already held when the scope ends. */
#define UNLOCK_AFTER_SCOPE(held)                                                                   \
	struct lock *held_lock __attribute__((cleanup(lock_release), unused)) = (held)
#define LOCK_IN_SCOPE(wanted) UNLOCK_AFTER_SCOPE(lock_take(wanted))
