/* A thread's open calls, for the modes that need them: xray-basic to limit the depth, and
 * xray-profiling to find the current path. An exit finds its call by a key, and also ends the calls
 * above that one, which an exception or a longjmp has left. Safe in a signal handler. */
#pragma once

#include "runtime/sys/sys.h"

struct tracked_call {
	uintptr_t key; /* a stack pointer or a function id */
	uint32_t node; /* for the caller's use */
};

/* All zeros is an empty stack. */
struct call_stack {
	struct tracked_call *calls;
	uint32_t count, capacity;
	uint32_t untracked; /* open calls above `calls`, which are only counted */
};

/* Only counts the call, and returns false, if `track` is false or there is no memory. */
static inline bool call_stack_push(struct call_stack *stack, struct tracked_call call, bool track)
{
	struct tracked_call *calls = track && !stack->untracked ? stack->calls : NULL;
	if (unlikely(stack->count == stack->capacity) && track && !stack->untracked)
		calls = sys_grow(calls, &stack->capacity, sizeof call);
	if (calls) {
		stack->calls = calls;
		calls[stack->count++] = call;
	}
	stack->untracked += !calls;
	return calls;
}

/* Pops the innermost call with this key, and those above it. False if there is none. The popped
 * entries stay readable until the next push. */
static inline bool call_stack_pop(struct call_stack *stack, uintptr_t key)
{
	for (uint32_t i = stack->count; i--;) {
		if (stack->calls[i].key == key) {
			stack->count = i;
			stack->untracked = 0;
			return true;
		}
	}
	return false;
}

static inline void call_stack_destroy(struct call_stack *stack)
{
	sys_unmap(stack->calls, stack->capacity * sizeof *stack->calls);
}
