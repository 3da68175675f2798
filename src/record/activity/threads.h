/* The threads that the watcher follows, by the ids that they have here. Each collects the stretches
 * of its time that are settled, until the log takes them. Whether a thread is traced, and as which
 * stream, is learnt later than its first stretches. All times are in ticks. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "format/activity.h"
#include "format/slot.h"

struct code_object;

/* What a thread was seen to be blocked on. */
struct wait_detail {
	enum wait_kind kind;
	const char *syscall;    /* NULL if unknown */
	uint64_t futex;         /* its address, for a kind that has a holder */
	uint32_t holder;        /* a thread, or 0 */
	uint32_t holder_stream; /* set when the log takes it */
	char file[];
};

struct watched_stretch {
	uint64_t start, end;
	enum stretch_kind kind;
	uint32_t place_flags; /* this and the next two are for STRETCH_SAMPLED */
	uint64_t address;     /* at link time */
	union {
		struct code_object *object; /* NULL for code that belongs to no file */
		struct wait_detail *wait;   /* owned; for STRETCH_WAIT */
	};
};

typedef VEC(struct watched_stretch) watched_stretch_vec;

/* The scheduler's own account of a thread. It adds a wait for a CPU only when that is over. */
struct schedule_counts {
	uint64_t ticks; /* when it had been read; 0 if it has not been */
	uint64_t run_ns, queued_ns, turns;
};

/* How far a thread had got in its block of events, for stalls.c. */
struct event_cursor {
	uint32_t block, stream, process, slot;
	uint64_t position;
	uint64_t ticks; /* of its last event */
};

struct watched_thread {
	uint32_t pid, tid;
	uint32_t own_pid; /* in another pid namespace, its process's id there; otherwise 0 */
	uint32_t stream;  /* 0 until it is known to be traced */
	uint32_t process; /* that stream's */
	watched_stretch_vec settled;

	/* The stretch that is still open. */
	enum stretch_kind state;
	uint64_t since;
	struct wait_detail *wait;
	struct schedule_counts counts;
	uint64_t wait_number; /* tells one of its waits from the next */

	struct event_cursor cursor;
	bool stalled, attended, was_runnable;
	uint64_t seen, next_look; /* when its state was last confirmed, and when it is due again */
};

struct watched_threads {
	struct map by_tid;
	struct map by_own_ids; /* for threads in other pid namespaces: to the id here */
	struct map foreign;    /* pid to 1 + whether it is in another pid namespace */
};

#define threads_each(thread, threads)                                                              \
	map_each (entry_, &(threads)->by_tid)                                                      \
		for (struct watched_thread * (thread) = map_entry_pointer(entry_); (thread);       \
		     (thread) = NULL)

static inline struct watched_thread *threads_find(const struct watched_threads *threads,
						  uint32_t tid)
{
	return map_get_pointer(&threads->by_tid, tid);
}

/* Finds or adds it. A new one is in an unknown state from `ticks` on. */
struct watched_thread *threads_add(struct watched_threads *threads, uint32_t pid, uint32_t tid,
				   uint64_t ticks);
/* Finds a thread by the ids that it has in another pid namespace. */
struct watched_thread *threads_find_foreign(const struct watched_threads *threads, uint32_t own_pid,
					    uint32_t own_tid);
/* Forgets those that ended before that time, and unclaimed stretches that are as old. */
void threads_prune(struct watched_threads *threads, uint64_t ticks);
void threads_free(struct watched_threads *threads);

/* Settles the time from `since` to `ticks` as being of that kind. */
void thread_settle(struct watched_thread *thread, enum stretch_kind kind, uint64_t ticks);
/* Settles the open stretch, and opens another. */
void thread_change(struct watched_thread *thread, enum stretch_kind state, uint64_t ticks);
void thread_end(struct watched_thread *thread, uint64_t ticks);

/* Removes the first `count`. */
void stretches_drop(watched_stretch_vec *stretches, size_t count);
void stretches_free(watched_stretch_vec *stretches);

static inline struct wait_detail *wait_detail_copy(const struct wait_detail *wait)
{
	size_t size = sizeof *wait + strlen(wait->file) + 1;
	return xmemdup(wait, size, size);
}

static inline void stretch_release(struct watched_stretch *stretch)
{
	if (stretch->kind == STRETCH_WAIT)
		free(stretch->wait);
}
