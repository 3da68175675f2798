/* Sets doubtful time apart, for readers that name causes. When calls end unseen, the stretch since
 * their last event may belong to any of them, or to the caller that is left. Reports give it to
 * those calls and mark it as uncertain. Here the calls end at that last event instead, and the
 * stretch becomes a call of its own under the caller, named after the candidates. */
#pragma once

#include "calls/engine.h"

/* The function for the stretch that follows when the calls above `depth` end. */
uint32_t unassigned_function(struct engine *engine, const struct stack *stack, uint32_t depth);
/* Keeps a call that set off a trigger known as such, though it loses its doubtful time. */
void unassigned_keep_trigger(struct engine *engine, const struct stack *stack, uint64_t time);
/* Makes a call of it, from the stack's last event until `time`. The stack must have room. */
void unassigned_add(struct engine *engine, struct stack *stack, uint32_t function, uint64_t time);
