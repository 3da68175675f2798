/* Finds the slots at which a flight recorder is to save a window. */
#pragma once

#include "base/map.h"
#include "format/control.h"
#include "record/pipeline/shadow.h"

struct triggers {
	VEC(uint64_t) thresholds; /* in nanoseconds plus 1, by function id; 0 for most */
	double ticks_per_ns;
	struct map elsewhere; /* process and stack pointer to the start of a call on a coroutine's
				 stack */
};

/* All zeros at the start of a stream. */
struct watch {
	struct shadow shadow; /* of the calls that have a trigger */
};

struct firing {
	struct control_event fact;
	uint64_t start; /* of the slow call */
};

/* Looks at the run from the slot `*at` on. If it finds a cause, it stops after that slot. */
bool triggers_scan(struct triggers *triggers, struct watch *watch, const struct run *run,
		   uint32_t *at, struct firing *out);
void triggers_free(struct triggers *triggers);
