/* The stack map says which stack an address is on: the thread's own, its signal stack, or a
 * coroutine's. The runtime declares the stacks that it sees being made, by makecontext and
 * sigaltstack. Any other stack is found from where events fall, and its bounds grow with them. */
#pragma once

#include "calls/engine.h"

bool stack_map_is_signal_stack(struct thread_state *thread, uint64_t sp);
/* Whether an event there needs no knowledge of other threads. */
bool stack_map_is_private(struct thread_state *thread, uint64_t sp);
/* Whether `sp` is known to be on this stack, and not on one that lies inside it. */
bool stack_map_holds(struct engine *engine, const struct stack *stack, uint64_t sp);
/* Finds or makes the stack that holds `sp`. */
struct stack *stack_map_find(struct engine *engine, uint32_t thread, uint64_t sp);
/* Suspends what the thread was running on, and resumes `stack`. */
void stack_map_switch(struct engine *engine, uint32_t thread, struct stack *stack, uint64_t time);

void stack_map_declare_stack(struct engine *engine, uint32_t thread, uint64_t low, uint64_t high);
void stack_map_declare_signal_stack(struct thread_state *thread, uint64_t low, uint64_t high);
void stack_map_free(struct engine *engine);
