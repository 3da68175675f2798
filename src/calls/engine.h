/* The engine's state, for its own parts, for other rule sets and for the recorder. Each real stack
 * (a thread's or a coroutine's) has a `struct stack` of frames, one for each open call. A thread
 * runs on one of them at a time. frame_push and frame_pop begin and end a call and tell the sink;
 * they are inline because nearly all the time of reading a trace is spent in them. */
#pragma once

#include "calls/calls.h"

/* An entry at most this far below an open call is taken for its callee without a look at the
 * stack map. */
enum { NEAR_CALL_BYTES = 2048 };

/* A frame that has made a tail call takes that event's kind for its state. */
enum frame_state {
	FRAME_RUNNING,
	FRAME_ARRIVING, /* the untraced code that it jumped to has jumped on to the next entry */
	FRAME_TAILED = EVENT_TAIL,
	FRAME_TAILED_OUT = EVENT_TAIL_OUT,
	FRAME_WATCHED = EVENT_TAIL_WATCHED,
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

/* A coroutine's or signal stack can be a local array. It then exists only while the call that
 * owns the array is open, and its lease names that call. */
struct lease {
	struct stack *stack; /* NULL if the stack is no local array */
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
	bool muted;                 /* its calls lie before the time window, and reach no sink */
	uint64_t next_toggle;       /* the time of the first toggle not yet applied to it */
	struct open_values *values; /* of its frames with CALL_HAS_VALUES; NULL until it has one */
};

struct open_span {
	uint64_t start, value;
	char *name; /* NULL if it began ahead of the window */
};

struct thread_state {
	struct stack *own;
	struct stack *current; /* NULL if another thread took it over */
	uint64_t signal_low, signal_high;
	struct lease signal_lease;
	const struct site *site; /* of the entry that comes next, or NULL */
	/* When compensating: the time of its last event, and the cost taken out so far. */
	uint64_t last_time, saved;
	bool past_window;
	uint8_t result_count;             /* of results whose exit has yet to come */
	VEC(struct open_span) spans;      /* that are open */
	struct waiting_results *results;  /* NULL until there is one */
	struct activity_cursor *activity; /* NULL until it is needed */
	uint64_t accounted;               /* the sink has had its activity up to this time */
};

/* How many calls of a function are open on the stack that called it last. This shows whether a
 * call is the outermost of a recursion. */
struct open_count {
	uint32_t stack, open;
};

struct engine {
	struct trace *trace;
	struct sink *sink;
	struct replay *replay;
	VEC(struct thread_state) threads;
	VEC(struct stack *) stacks;
	void *by_address; /* a search tree of the stacks that belong to no thread */
	VEC(struct open_count) open_counts;
	struct map parked_counts;   /* stack and function to open calls, for the other stacks */
	VEC(uint64_t) last_unwinds; /* by function: the last unwind that ended a call of it */
	uint64_t unwinds;
	struct map unassigned; /* its candidates to a function + 1 */
	struct map forks;      /* token to a copy of the parent's stack */
	/* Set if events need more than the rules: for a window, toggles or compensation. */
	struct preprocessor *preprocessor;
	VEC(struct call) split_ends; /* of the frames with CALL_SPLIT, which reach no sink */
	uint64_t coarse_from; /* a shorter call that ends in this batch cannot be CALL_COARSE */
	uint64_t unmatched_exits, folded_tail_calls;
	uint64_t frame_room, coroutines;
	bool over_limit; /* of open calls or of stacks; the engine takes no more events */
};

/* The state of a thread, which is made on first use. */
struct thread_state *engine_thread(struct engine *engine, uint32_t thread);
/* Warns of what the counters show. */
void engine_add_warnings(const struct engine *engine, struct trace *trace);
/* Ends the calls that are still open. */
void engine_end_calls(struct engine *engine);
/* Makes room for the functions that the catalog has gained. */
void engine_fit_functions(struct engine *engine);
struct stack *stack_create(struct engine *engine, enum stack_kind kind, uint32_t thread);
/* False at the depth limit. */
bool stack_grow(struct engine *engine, struct stack *stack);
/* Ends the calls above `depth`, whose ends were not seen. */
void stack_unwind(struct engine *engine, struct stack *stack, uint32_t depth, uint64_t time);
/* Ends all its calls, with their thread or process. */
void stack_abandon(struct engine *engine, struct stack *stack, uint64_t time);
/* Ends all its calls, which go on after what is read. */
void stack_cut(struct engine *engine, struct stack *stack, uint64_t time);
/* Gives back the memory of a stack that has no open call. */
void stack_shrink(struct engine *engine, struct stack *stack);
/* Whether a call is to have CALL_COARSE. */
bool call_is_coarse(const struct trace *trace, const struct call *call);
/* Completes such a call, and hands it on. */
void stack_end_inherited(struct engine *engine, struct sink *sink, struct call *call);
/* Takes the values of the frame that is being popped. They are valid until the next event. */
const struct call_values *stack_take_values(const struct stack *stack);
void open_count_move(struct engine *engine, const struct stack *stack, uint32_t function);

static inline bool stack_holds(const struct stack *stack, uint64_t sp)
{
	return sp >= stack->low && sp < stack->high;
}

static inline struct frame *stack_top(const struct stack *stack)
{
	return &stack->frames[stack->depth];
}

/* What stays the same over a run of events on one stack, copied so that it stays in registers. */
struct frame_context {
	struct engine *engine;
	const struct stack *stack;
	struct sink *sink;
	struct open_count *open_counts;
	uint64_t suspended;
	uint64_t coarse_from;
	uint32_t stack_id, thread, coroutine;
};

static inline uint32_t stack_coroutine(const struct stack *stack)
{
	return stack->kind == STACK_THREAD ? 0 : stack->id;
}

static ALWAYS_INLINE struct frame_context frame_context_of(struct engine *engine,
							   const struct stack *stack)
{
	return (struct frame_context){ engine,
				       stack,
				       stack->muted ? &muted_sink : engine->sink,
				       engine->open_counts.items,
				       stack->suspended,
				       engine->coarse_from,
				       stack->id,
				       stack->thread,
				       stack_coroutine(stack) };
}

static ALWAYS_INLINE struct open_count *open_count_of(const struct frame_context *context,
						      uint32_t function)
{
	struct open_count *count = &context->open_counts[function];
	if (unlikely(count->stack != context->stack_id))
		open_count_move(context->engine, context->stack, function);
	return count;
}

/* Begins a call above `top`, where there is room, and returns its frame. */
static ALWAYS_INLINE struct frame *frame_push(const struct frame_context *context,
					      struct frame *top, const struct event *entry)
{
	struct sink *sink = context->sink;
	struct frame *frame = top + 1;
	*frame = (struct frame){
		.sp = entry->sp,
		.start = entry->time - context->suspended,
		.callees = 0,
		.function = entry->function,
		.node = 0,
		.near = NEAR_CALL_BYTES,
		.chain = 0,
		.state = FRAME_RUNNING,
		.flags = 0,
	};
	if (sink->begin) {
		frame->node = sink->begin(sink, context->thread, top->node, frame->function);
		if (sink->started)
			sink->started(sink, context->thread, context->coroutine, frame->node,
				      entry->time);
	}
	open_count_of(context, frame->function)->open++;
	return frame;
}

/* Ends the call of `top` and returns the frame below. */
static ALWAYS_INLINE struct frame *frame_pop(const struct frame_context *context, struct frame *top,
					     uint64_t time, uint64_t uncertain)
{
	uint64_t duration = time - context->suspended - top->start;
	bool outermost = --open_count_of(context, top->function)->open == 0;
	/* Every field is named. Otherwise the compiler clears the struct with unaligned stores, and
	 * the sink stalls on loading from them. */
	struct call call = {
		.function = top->function,
		.thread = context->thread,
		.node = top->node,
		.flags = top->flags | (outermost ? CALL_OUTERMOST : 0),
		.stack = context->coroutine,
		.end = time,
		.duration = duration,
		.self = duration - top->callees,
		.uncertain = uncertain,
		.missing = 0,
		.values = NULL,
	};
	if (unlikely(top->flags & CALL_HAS_VALUES))
		call.values = stack_take_values(context->stack);
	if (unlikely(duration >= context->coarse_from) &&
	    call_is_coarse(context->engine->trace, &call))
		call.flags |= CALL_COARSE;
	top[-1].callees += duration;
	if (likely(!(top->flags & CALL_INHERITED)))
		context->sink->end(context->sink, &call);
	else
		stack_end_inherited(context->engine, context->sink, &call);
	return top - 1;
}
