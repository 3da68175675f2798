/* Gives each call the activity of its own time (trace/activity.h). Between two events of a thread,
 * the time is that of the innermost open call. So a batch is cut wherever the thread's state
 * changed or a sample was taken, and the rules run at their usual speed in between. */
#pragma once

#include "calls/engine.h"

/* Applies the rules to a batch. `times` are its events as they are in the trace, before any
 * compensation. Returns how many events were taken. */
size_t activity_apply(struct engine *engine, rule_set *rules, const struct batch *batch,
		      const struct event *times);
/* For calls that are about to end without an event: accounts for the stack's time up to then. */
void activity_catch_up(struct engine *engine, struct stack *stack, uint64_t time);
void activity_free_thread(struct thread_state *state);
