#include "calls/stack_map.h"

#include <search.h>

#include "calls/preprocessor.h"

/* On a stack of unknown bounds, a callee may be this far below its caller's frame: enough for
 * untraced code or a signal frame in between, and less than a fibre's stack. */
enum { UNTRACED_FRAME_ALLOWANCE = 7168, ROOT_ALLOWANCE = 1024 };

/* Overlapping ranges compare equal, so a search finds any stack that touches a range. */
static int compare_ranges(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;
	if (a->process != b->process)
		return COMPARE(a->process, b->process);
	return (a->low >= b->high) - (a->high <= b->low);
}

static struct stack *stack_overlapping(struct engine *engine, uint32_t process, uint64_t low,
				       uint64_t high)
{
	struct stack key = { .process = process, .low = low, .high = high };
	struct stack **found = tfind(&key, &engine->by_address, compare_ranges);
	return found ? *found : NULL;
}

static bool lease_expired(const struct lease *lease)
{
	return lease->stack && (lease->depth > lease->stack->depth ||
				lease->stack->frames[lease->depth].start != lease->start);
}

static struct lease lease_take(struct thread_state *thread, uint64_t high)
{
	struct stack *own = thread->own;
	if (!stack_holds(own, high - 1))
		return (struct lease){ 0 };
	uint32_t depth = own->depth;
	while (own->frames[depth].sp < high)
		depth--;
	own->frames[depth].near = 0;
	return (struct lease){ own, depth, own->frames[depth].start };
}

/* The stack's memory is used for something else now, so its suspended calls will never resume. */
static void retire(struct engine *engine, struct stack *stack)
{
	stack_unwind(engine, stack, 0, stack->last_time);
	stack_shrink(engine, stack);
	tdelete(stack, &engine->by_address, compare_ranges);
	stack->low = stack->high = 0;
}

static struct stack *add_stack(struct engine *engine, uint32_t thread, enum stack_kind kind,
			       uint64_t low, uint64_t high)
{
	struct stack *stack = stack_create(engine, kind, thread);
	stack->low = low;
	stack->high = high;
	tsearch(stack, &engine->by_address, compare_ranges);
	return stack;
}

void stack_map_declare_stack(struct engine *engine, uint32_t thread, uint64_t low, uint64_t high)
{
	struct thread_state *state = &engine->threads.items[thread];
	struct stack *reused = NULL;
	if (low >= high)
		return;
	for (struct stack *old;
	     (old = stack_overlapping(engine, state->own->process, low, high));) {
		retire(engine, old);
		reused = old;
	}
	if (reused) {
		reused->kind = STACK_DECLARED;
		reused->low = low;
		reused->high = high;
		tsearch(reused, &engine->by_address, compare_ranges);
	} else {
		reused = add_stack(engine, thread, STACK_DECLARED, low, high);
	}
	reused->lease = lease_take(state, high);
}

void stack_map_declare_signal_stack(struct thread_state *thread, uint64_t low, uint64_t high)
{
	thread->signal_low = low;
	thread->signal_high = high;
	thread->signal_lease = lease_take(thread, high);
}

bool stack_map_is_signal_stack(struct thread_state *thread, uint64_t sp)
{
	return sp >= thread->signal_low && sp < thread->signal_high &&
	       !lease_expired(&thread->signal_lease);
}

bool stack_map_is_private(struct thread_state *thread, uint64_t sp)
{
	return stack_holds(thread->own, sp) || stack_map_is_signal_stack(thread, sp);
}

bool stack_map_holds(struct engine *engine, const struct stack *stack, uint64_t sp)
{
	if (!stack_holds(stack, sp))
		return false;
	const struct stack *inner = stack_overlapping(engine, stack->process, sp, sp + 1);
	return !inner || inner == stack || !inner->lease.stack || lease_expired(&inner->lease);
}

/* Whether the innermost call on a found stack can have a callee at `sp`, below it. */
static bool reaches(const struct engine *engine, const struct stack *stack, uint64_t sp)
{
	const struct frame *top = stack_top(stack);
	if (!stack->depth)
		return stack->high - sp <= UNTRACED_FRAME_ALLOWANCE;
	uint64_t frame_size = engine->trace->catalog->functions.items[top->function].frame_size;
	return sp + frame_size + UNTRACED_FRAME_ALLOWANCE >= top->sp;
}

/* Tries to stretch a found stack down to `sp`, which no stack holds. */
static bool stretch_down(struct engine *engine, struct stack *stack, uint64_t sp)
{
	if (!stack || stack->kind != STACK_FOUND || sp >= stack->low ||
	    !reaches(engine, stack, sp) ||
	    stack_overlapping(engine, stack->process, sp, stack->low))
		return false;
	stack->low = sp;
	return true;
}

static struct stack *nearest_above(struct engine *engine, uint32_t process, uint64_t sp)
{
	struct stack *nearest = NULL;
	uint64_t limit = UINT64_MAX;
	for (struct stack *found;
	     limit > sp && (found = stack_overlapping(engine, process, sp, limit));
	     limit = found->low)
		nearest = found;
	return nearest;
}

/* A stack that some library switched to by itself is known only by where its events are. */
static struct stack *find_undeclared(struct engine *engine, uint32_t thread, uint64_t sp)
{
	struct thread_state *state = &engine->threads.items[thread];
	uint32_t process = state->own->process;
	if (stretch_down(engine, state->current, sp))
		return state->current;
	struct stack *above = nearest_above(engine, process, sp);
	if (stretch_down(engine, above, sp))
		return above;
	struct stack *below =
		stack_overlapping(engine, process, sp - MIN(sp, ROOT_ALLOWANCE), sp + 1);
	if (below && below->kind == STACK_FOUND &&
	    !stack_overlapping(engine, process, below->high, sp + 1)) {
		below->high = sp + 1;
		return below;
	}
	return add_stack(engine, thread, STACK_FOUND, sp, sp + 1);
}

struct stack *stack_map_find(struct engine *engine, uint32_t thread, uint64_t sp)
{
	struct thread_state *state = &engine->threads.items[thread];
	bool own = stack_holds(state->own, sp);
	struct stack *stack = stack_overlapping(engine, state->own->process, sp, sp + 1);
	if (stack && (lease_expired(&stack->lease) || (own && !stack->lease.stack))) {
		retire(engine, stack);
		stack = NULL;
	}
	if (stack)
		return stack;
	return own ? state->own : find_undeclared(engine, thread, sp);
}

void stack_map_switch(struct engine *engine, uint32_t thread, struct stack *stack, uint64_t time)
{
	struct thread_state *state = &engine->threads.items[thread];
	if (state->current == stack)
		return;
	if (state->current)
		state->current->last_time = MAX(state->current->last_time, time);
	struct thread_state *previous = &engine->threads.items[stack->thread];
	if (previous->current == stack)
		previous->current = NULL;
	/* Also right, modulo 2^64, if the previous thread's clock was slightly ahead. */
	stack->suspended += time - stack->last_time;
	stack->last_time = time;
	stack->thread = thread;
	state->current = stack;
	if (engine->preprocessor)
		preprocessor_resume(engine, stack);
}

static void keep_stack(void *stack)
{
	(void)stack;
}

void stack_map_free(struct engine *engine)
{
	tdestroy(engine->by_address, keep_stack);
}
