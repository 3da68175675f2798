/* Triggers find the moments at which the flight recorder saves a window: the end of a call that
 * took longer than its --trigger allows, or a call of fluoro_snapshot(). */
#pragma once

#include "record/pipeline/live_engine.h"

struct firing {
	struct control_event event;
	uint64_t start; /* of the slow call */
};

struct triggers {
	struct sink sink;
	struct live_engine live;
	VEC(uint64_t) thresholds; /* in nanoseconds plus 1, by function id; 0 for most */
	double ticks_per_ns;
	slot_vec relevant;
	VEC(struct firing) firings; /* in the last run, by time */
};

void triggers_init(struct triggers *triggers, const struct objects *objects);
/* Replaces `firings`. */
void triggers_scan(struct triggers *triggers, struct live_thread *thread,
		   const struct slot_run *run);
void triggers_free(struct triggers *triggers);
