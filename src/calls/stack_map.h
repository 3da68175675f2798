/* Which stack an address is on: the thread's own, a signal stack, or a coroutine's. */
#pragma once

#include "calls/engine.h"

bool place_is_signal_stack(struct thread_state *thread, uint64_t sp);
/* Whether an event there needs no knowledge of other threads. */
bool place_is_private(struct thread_state *thread, uint64_t sp);
/* Whether `sp` is known to be on this stack, and not on one that lies inside it. */
bool place_holds(struct engine *engine, const struct stack *stack, uint64_t sp);
/* Finds or makes the stack that holds `sp`. */
struct stack *place_find(struct engine *engine, uint32_t thread, uint64_t sp);
/* Suspends what the thread was running on, and resumes `stack`. */
void place_switch(struct engine *engine, uint32_t thread, struct stack *stack, uint64_t time);

void place_declare_stack(struct engine *engine, uint32_t thread, uint64_t low, uint64_t high);
void place_declare_signal_stack(struct thread_state *thread, uint64_t low, uint64_t high);
void places_free(struct engine *engine);
