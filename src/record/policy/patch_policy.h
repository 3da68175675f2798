/* Which functions have their sleds on: what the filters, the triggers, the program and the overhead
 * budget have asked for. */
#pragma once

#include "record/flight/triggers.h"
#include "record/pipeline/control_log.h"
#include "record/policy/filter.h"
#include "record/session/arena_server.h"

enum standing { STANDING_TRACED, STANDING_FILTERED, STANDING_DROPPED, STANDING_PINNED };

/* Functions that are traced whatever else is asked. */
struct pin {
	struct filter filter;
	uint64_t threshold; /* as in struct triggers */
};

struct steering {
	const struct host *host;
	struct objects *objects;
	struct journal *journal;
	struct filter *filter;
	struct triggers *triggers;
	VEC(struct pin) pins;
	byte_vec standings; /* by function id */
};

/* Before any object: calls of these functions that last longer than `ns` save a window. */
void steering_add_trigger(struct steering *steering, const char *glob, uint64_t ns);
/* Decides on the functions of the objects that have been admitted since the last call. */
void steering_admit(struct steering *steering);
/* Traces these functions from now on, and returns whether there are any so far. */
bool steering_pin(struct steering *steering, const char *glob);
/* Either is for the overhead budget, and takes effect at steering_publish. */
void steering_drop(struct steering *steering, uint32_t id, uint64_t ticks);
void steering_restore(struct steering *steering, uint32_t id, uint64_t ticks);
void steering_publish(const struct steering *steering);
/* A warning for each pattern that has matched nothing. */
string_vec steering_complaints(const struct steering *steering);
void steering_free(struct steering *steering);
