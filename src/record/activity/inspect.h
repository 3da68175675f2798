/* Looks at one thread through /proc, without stopping it: whether it is blocked and in which system
 * call, which file that concerns, and who holds the lock that it waits for. A look takes some
 * microseconds of the recorder's time, so there is an allowance of them. */
#pragma once

#include "format/calibrate.h"
#include "record/activity/threads.h"

struct inspector {
	const struct watched_threads *threads;
	clock_reader *ticks;
	double ticks_per_ns;
	double allowance; /* looks that may yet be taken */
};

enum sighting { SEEN_GONE, SEEN_RUNNABLE, SEEN_BLOCKED };

void inspector_grant(struct inspector *inspector, uint64_t elapsed_ns);

static inline bool inspector_can_look(const struct inspector *inspector)
{
	return inspector->allowance > 0;
}

static inline uint64_t inspector_ticks(const struct inspector *inspector, uint64_t ns)
{
	return (uint64_t)((double)ns * inspector->ticks_per_ns);
}

/* `wait` is set if the thread is blocked and the kernel says on what, for the caller to free. */
enum sighting inspect_state(struct inspector *inspector, const struct watched_thread *thread,
			    struct wait_detail **wait);
/* A mutex that was between two holders at the first look passes for a plain lock. */
static inline bool wait_may_change_hands(const struct wait_detail *wait)
{
	return wait && (wait->kind == WAIT_MUTEX || wait->kind == WAIT_LOCK);
}

/* For a thread in such a wait. If the mutex has changed hands, the wait so far is settled. */
void inspect_new_holder(struct inspector *inspector, struct watched_thread *thread, uint64_t ticks);
/* Its `ticks` is 0 if the thread is gone, or the kernel keeps no counts. */
struct schedule_counts inspect_counts(struct inspector *inspector,
				      const struct watched_thread *thread);
/* Of the time that a thread waited for a CPU between two readings, the least that lies before
 * `ticks`, when it is known to have been running. */
uint64_t inspect_queued_before(const struct inspector *inspector, struct schedule_counts first,
			       struct schedule_counts second, uint64_t ticks);
