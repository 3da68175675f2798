/* Follows the threads' states where perf events are refused. It watches each thread's block of
 * events in the arena, which costs no system call. A thread whose events have stopped is stalled,
 * and is inspected until they go on. The events say exactly when the stall began and ended; the
 * scheduler's counts divide it up. All other time is presumed to be spent running, so waits of a
 * few milliseconds are missed. */
#pragma once

#include "record/activity/inspect.h"
#include "record/activity/rate_limit.h"

struct stalls {
	struct watched_threads *threads;
	struct inspector *inspector;
	const struct arena_server *server;
	uint64_t last_round;    /* in ticks */
	VEC(uint32_t) attended; /* the threads that are not idle */
	uint64_t next_roll_call;
	struct rate_limit searches;
	struct map foreign_streams; /* those of other pid namespaces, to the threads here */
};

/* Also watches the threads of a running process, which may have no events for a long time. The
 * first three members are the caller's to set, and `pid` may be 0. */
void stalls_start(struct stalls *stalls, pid_t pid, uint64_t ticks);
/* Brings the threads up to that moment. Returns whether any has had events. */
bool stalls_round(struct stalls *stalls, struct clock_pair now);
/* Settles a thread's time up to its last event, or if `all`, up to the last round. */
void stalls_settle(struct stalls *stalls, struct watched_thread *thread, bool all);

static inline struct watched_thread *stalls_foreign_thread(const struct stalls *stalls,
							   uint32_t stream)
{
	return threads_find(stalls->threads, (uint32_t)map_get(&stalls->foreign_streams, stream));
}

/* Stands in for a thread that came and went between two rounds. */
void stalls_add_missed(struct stalls *stalls, const struct block_info *block);
void stalls_free(struct stalls *stalls);
