/* Follows the threads' states exactly, from perf events' context switches and samples. A switch
 * does not say what a thread waits for, so one that stays blocked is inspected. Nor does it say
 * when the thread was woken: for an inspected wait, the scheduler's counts tell how much of it was
 * really spent waiting for a CPU. */
#pragma once

#include "record/activity/code_map.h"
#include "record/activity/inspect.h"
#include "record/activity/perf_events.h"

/* A wait of one thread that is to be looked at, if it lasts until `due`. */
struct wait_ticket {
	uint32_t tid;
	uint64_t number, began, due;
};

struct switches {
	struct watched_threads *threads;
	struct inspector *inspector;
	struct perf_events events;
	struct code_map code;
	int64_t clock_offset_ns; /* of the recorder's time namespace */
	perf_note_vec notes;
	VEC(struct wait_ticket) fresh;   /* oldest first */
	VEC(struct wait_ticket) mutexes; /* whose holders may change */
	uint64_t lost_until;             /* in ticks */
	uint64_t switch_count, sample_count, losses;
};

/* Opens the events, for a running process or, if `pid` is 0, for the children to come. The first
 * two members are the caller's to set. On failure errno says why. */
bool switches_start(struct switches *switches, pid_t pid, struct sampling sampling);
/* Brings the threads up to that moment. Returns whether anything had happened. */
bool switches_round(struct switches *switches, struct clock_pair now);
/* Closes the events. The threads' states are unknown from then on. */
void switches_stop(struct switches *switches, uint64_t ticks);
void switches_free(struct switches *switches);
