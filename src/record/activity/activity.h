/* Records what the kernel did with each traced thread (format/activity.h), without any help from
 * the traced process.
 *
 *   perf events -> switches -+-> threads -> log -> trace
 *   the arena ---> stalls ---+               |
 *   \______ the watcher's thread ______/    places
 *
 * This is the side that the main loop calls. It tells which thread writes which stream, and moves
 * the settled stretches on from the watcher's threads to the log. */
#pragma once

#include "record/activity/log.h"
#include "record/activity/watcher.h"

struct recorder;

/* A stream whose thread has yet to be found among the watcher's. */
struct new_stream {
	struct block_info block;
	uint64_t seen_ns;
};

struct activity {
	struct watcher watcher;
	struct activity_log log;
	VEC(struct new_stream) new_streams;
	int refusal; /* why there are no perf events, until that has been said; or 0 */
	/* The watcher's and the controller's counts when the overhead budget was last charged. */
	uint64_t switch_count, sample_count;
	double busy_ns;
	unsigned costly_rounds;
};

enum activity_moment {
	ACTIVITY_FLUSH,    /* the trace is being brought up to date */
	ACTIVITY_WINDOW,   /* a flight recorder is about to write a window */
	ACTIVITY_COMPLETE, /* for a snapshot or the end: all that is known, with names */
};

/* Before the program is started, or the process is attached to. */
void activity_start(struct recorder *r);
/* Once the threads of an attached process have streams. The runtime is in that range of it. */
void activity_attached(struct recorder *r, uint64_t start, uint64_t size);
void activity_write(struct recorder *r, enum activity_moment moment);
void activity_free(struct activity *activity);
