/* The kernel's perf events, as a source of context switches and samples. They need no privilege at
 * a perf_event_paranoid of 2. Threads and children inherit them, which the kernel allows only for
 * events that are tied to one CPU: so there is an event and a ring buffer for each CPU, and their
 * records are merged by time. Times are the kernel's CLOCK_MONOTONIC. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/memory.h"

enum perf_note_kind {
	PERF_SWITCHED_IN,
	PERF_BLOCKED,
	PERF_PREEMPTED,
	PERF_SAMPLED,
	PERF_FORKED, /* the ids are the new thread's */
	PERF_EXITED,
	PERF_EXECED,
	PERF_MAPPED, /* code, from a file */
	PERF_LOST,   /* records of any thread may be missing from here until the reading ended */
};

struct perf_note {
	uint64_t ns;
	uint64_t address, size; /* of a sample or a mapping; for PERF_FORKED, the parent's pid */
	uint32_t pid, tid;
	enum perf_note_kind kind;
	bool in_kernel;
};

typedef VEC(struct perf_note) perf_note_vec;

struct perf_ring {
	int cpu, fd;
	struct perf_event_mmap_page *page;
	size_t size;      /* of the data, which follows that page */
	uint64_t last_ns; /* of the last record that was read */
};

struct sampling {
	uint64_t period_ns; /* 0 for no samples */
	bool can_stop; /* by itself. That takes events of its own, and so twice the descriptors */
};

typedef VEC(int) descriptor_vec;

struct perf_events {
	struct perf_event_attr attributes;
	struct sampling sampling;
	VEC(struct perf_ring) rings;
	/* Further events that write to the same rings: those of other threads, and those that only
	 * take samples. */
	descriptor_vec others, samplers;
};

/* Follows the programs that the recorder starts from now on. On failure both of these leave errno
 * set. */
bool perf_events_open(struct perf_events *events, struct sampling sampling);
/* Also follows a thread that is running already, and those that it starts. */
bool perf_events_follow(struct perf_events *events, pid_t tid);
/* Appends what happened up to that time, in order. Later records are left, since an earlier one of
 * the same thread may yet appear in a ring that has been read. */
void perf_events_read(struct perf_events *events, uint64_t until_ns, perf_note_vec *out);
void perf_events_stop_sampling(struct perf_events *events);
void perf_events_close(struct perf_events *events);
