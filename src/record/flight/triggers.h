/* Triggers find the moments at which the flight recorder saves a window: the end of a call that
 * took longer than its --trigger allows, or a call of fluoro_snapshot(). Calls end by the rules of
 * the engine, so a trigger sees the duration that a report will give. */
#pragma once

#include "record/pipeline/control_log.h"
#include "record/pipeline/live_engine.h"

struct firing {
	struct control_event event;
	uint64_t start;   /* of the slow call */
	uint32_t trigger; /* of those that it fired, the one with the longest time */
};

/* One --trigger, and what it has seen. */
struct trigger_state {
	uint64_t ns;
	uint64_t calls, fired;
	uint64_t longest; /* in ticks */
};

typedef VEC(uint32_t) trigger_list;

struct triggers {
	struct sink sink;
	struct live_engine live;
	const struct control_log *control_log;
	VEC(struct trigger_state) states; /* in the order of the options */
	VEC(trigger_list) by_function;    /* by id; empty for most */
	double ticks_per_ns;
	uint64_t begin_ticks; /* a call that begins earlier does not count */
	uint32_t process;     /* of the run that is being scanned */
	slot_vec relevant;
	VEC(struct firing) firings; /* in the last run, by time */
};

void triggers_init(struct triggers *triggers, const struct control_log *control_log);
/* Returns the new trigger's index. */
uint32_t triggers_add(struct triggers *triggers, uint64_t ns);
void triggers_watch(struct triggers *triggers, uint32_t trigger, uint32_t id);
/* These two replace `firings`. The second is for a thread that died in its open calls. */
void triggers_scan(struct triggers *triggers, struct live_thread *thread,
		   const struct slot_run *run);
void triggers_end_calls(struct triggers *triggers, struct live_thread *thread, uint64_t ticks);
void triggers_free(struct triggers *triggers);

static inline bool triggers_are_on(const struct triggers *triggers, uint32_t id)
{
	return id < triggers->by_function.count && triggers->by_function.items[id].count;
}
