/* The engine's state, and how it begins and ends a call. Private to src/calls. */
#pragma once

#include "calls/calls.h"

#define NO_THREAD UINT32_MAX
#define NO_FUNCTION UINT32_MAX

/* An entry at most this far below an open call is its callee, with no further question. */
enum { NEAR_CALL_BYTES = 2048 };

enum frame_state {
	FRAME_RUNNING,
	FRAME_TAILED,
	FRAME_TAILED_OUT,
	FRAME_ARRIVING, /* tailed out, and the untraced code has jumped to the entry that comes next
			 */
};

struct frame {
	uint64_t sp;
	uint64_t start;   /* on the stack's clock */
	uint64_t callees; /* time spent in them */
	uint32_t function, node;
	uint16_t near;  /* NEAR_CALL_BYTES, or 0 if another stack may lie that close */
	uint16_t chain; /* tail calls that led here; they all end with this call */
	uint8_t state, flags;
};

enum stack_kind {
	STACK_THREAD,
	STACK_DECLARED, /* bounds known from makecontext */
	STACK_FOUND,    /* bounds are what was seen so far */
};

/* A range that lies in a call's own frame, and so lasts only as long as that call. */
struct lease {
	struct stack *stack; /* NULL for any other range */
	uint32_t depth;
	uint64_t start;
};

struct stack {
	struct frame *frames; /* frames[0] is a root that is no call */
	uint32_t depth, capacity;
	uint32_t id, process;
	uint32_t thread;      /* the last to run on it */
	uint32_t signal_base; /* the first frame on the alternate signal stack, or 0 */
	enum stack_kind kind;
	uint64_t low, high;
	uint64_t last_time; /* of its last event, or of its suspension */
	uint64_t suspended; /* the stack's clock is the trace's minus this */
	struct lease lease;
	bool muted;           /* the window has not begun for it */
	uint64_t next_toggle; /* the time of the first one that it has not been through */
};

struct span {
	uint64_t start, value;
	char *name; /* NULL if it began ahead of the window */
};

struct thread_state {
	struct stack *own;
	struct stack *current; /* NULL if another thread took it over */
	uint64_t signal_low, signal_high;
	struct lease signal_lease;
	const struct site *site; /* of the entry that comes next, or NULL */
	uint64_t last_time,
		saved; /* when compensating: on the trace's clock, and how far behind that it is */
	bool past_window;
	VEC(struct span) spans; /* that are open */
};

/* How many calls of a function are open on the stack that used it last. */
struct activity {
	uint32_t stack, open;
};

struct engine {
	struct trace *trace;
	struct sink *sink;
	struct replay *replay;
	VEC(struct thread_state) threads;
	VEC(struct stack *) stacks;
	void *by_address; /* a search tree of the stacks that belong to no thread */
	VEC(struct activity) activity;
	struct map parked_activity; /* stack and function to open calls, for the other stacks */
	VEC(uint64_t) doubt_marks;  /* per function: the last unwind that charged it */
	uint64_t unwinds;
	struct map forks; /* token to a copy of the parent's stack */
	/* Set if events need more than the rules: for a window, toggles or compensation. */
	struct editor *editor;
	uint64_t unmatched_exits, folded_tail_calls;
	uint64_t frame_room, coroutines;
	bool too_deep; /* or too many stacks */
};

struct stack *stack_create(struct engine *engine, enum stack_kind kind, uint32_t thread);
/* False at the depth limit. */
bool stack_grow(struct engine *engine, struct stack *stack);
/* Ends the calls above `depth`, whose ends were not seen. */
void stack_unwind(struct engine *engine, struct stack *stack, uint32_t depth, uint64_t time);
/* Ends all its calls, which go on after what is read. */
void stack_cut(struct engine *engine, struct stack *stack, uint64_t time);
/* Gives back the memory of a stack that has no open call. */
void stack_shrink(struct engine *engine, struct stack *stack);
void activity_move(struct engine *engine, const struct stack *stack, uint32_t function);

static inline struct frame *stack_top(const struct stack *stack)
{
	return &stack->frames[stack->depth];
}

/* What stays the same over a run of events on one stack, copied so that it stays in registers. */
struct pass {
	struct engine *engine;
	const struct stack *stack;
	struct sink *sink;
	struct activity *activity;
	uint64_t suspended;
	uint32_t stack_id, thread, coroutine;
};

static inline uint32_t stack_coroutine(const struct stack *stack)
{
	return stack->kind == STACK_THREAD ? 0 : stack->id;
}

static ALWAYS_INLINE struct pass pass_begin(struct engine *engine, const struct stack *stack)
{
	return (struct pass){ engine,
			      stack,
			      stack->muted ? &muted_sink : engine->sink,
			      engine->activity.items,
			      stack->suspended,
			      stack->id,
			      stack->thread,
			      stack_coroutine(stack) };
}

static ALWAYS_INLINE struct activity *activity_of(const struct pass *pass, uint32_t function)
{
	struct activity *activity = &pass->activity[function];
	if (unlikely(activity->stack != pass->stack_id))
		activity_move(pass->engine, pass->stack, function);
	return activity;
}

/* Begins a call above `top`, where there is room, and returns its frame. */
static ALWAYS_INLINE struct frame *frame_push(const struct pass *pass, struct frame *top,
					      const struct event *entry)
{
	struct sink *sink = pass->sink;
	struct frame *frame = top + 1;
	*frame = (struct frame){
		.sp = entry->sp,
		.start = entry->time - pass->suspended,
		.function = entry->function,
		.near = NEAR_CALL_BYTES,
	};
	if (sink->begin) {
		frame->node = sink->begin(sink, pass->thread, top->node, frame->function);
		if (sink->started)
			sink->started(sink, pass->thread, pass->coroutine, frame->node,
				      entry->time);
	}
	activity_of(pass, frame->function)->open++;
	return frame;
}

/* Ends the call of `top` and returns the frame below. */
static ALWAYS_INLINE struct frame *frame_pop(const struct pass *pass, struct frame *top,
					     uint64_t time, uint64_t uncertain)
{
	uint64_t duration = time - pass->suspended - top->start;
	bool outermost = --activity_of(pass, top->function)->open == 0;
	struct call call = {
		.function = top->function,
		.thread = pass->thread,
		.node = top->node,
		.flags = top->flags | (outermost ? CALL_OUTERMOST : 0),
		.stack = pass->coroutine,
		.end = time,
		.duration = duration,
		.self = duration - top->callees,
		.uncertain = uncertain,
	};
	top[-1].callees += duration;
	pass->sink->end(pass->sink, &call);
	return top - 1;
}
