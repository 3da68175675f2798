/* The life of one stack of open calls. */
#include "calls/activity.h"
#include "calls/engine.h"
#include "calls/unassigned.h"

enum { INITIAL_FRAMES = 4 };

static void ignore_call(struct sink *sink, const struct call *call)
{
	(void)sink;
	(void)call;
}

struct sink muted_sink = { .end = ignore_call };

struct stack *stack_create(struct engine *engine, enum stack_kind kind, uint32_t thread)
{
	struct stack *stack = xmalloc(sizeof *stack);
	vec_push(&engine->stacks, stack);
	if (kind != STACK_THREAD && ++engine->coroutines > COROUTINE_LIMIT)
		engine->over_limit = true;
	engine->frame_room += INITIAL_FRAMES - 1; /* the root is no call */
	*stack = (struct stack){
		.frames = xmalloc(INITIAL_FRAMES * sizeof *stack->frames),
		.capacity = INITIAL_FRAMES,
		.id = (uint32_t)engine->stacks.count,
		.process = engine->trace->threads.items[thread].process,
		.thread = thread,
		.kind = kind,
		.muted = engine->replay->from,
	};
	stack->frames[0] = (struct frame){ .sp = UINT64_MAX, .function = NO_FUNCTION };
	return stack;
}

bool stack_grow(struct engine *engine, struct stack *stack)
{
	if (stack->depth + 1 < stack->capacity)
		return true;
	uint32_t capacity = MIN(stack->capacity * 2, CALL_DEPTH_LIMIT + 1);
	engine->frame_room += capacity - stack->capacity;
	if (capacity == stack->capacity || engine->frame_room > FRAME_ROOM_LIMIT) {
		engine->over_limit = true;
		return false;
	}
	stack->capacity = capacity;
	stack->frames = xrealloc(stack->frames, stack->capacity * sizeof *stack->frames);
	return true;
}

void stack_shrink(struct engine *engine, struct stack *stack)
{
	engine->frame_room -= stack->capacity - 1;
	stack->capacity = 1;
	stack->frames = xrealloc(stack->frames, sizeof *stack->frames);
}

static void unwind(struct engine *engine, struct stack *stack, uint32_t depth, uint64_t time,
		   bool sets_apart)
{
	struct frame_context context = frame_context_of(engine, stack);
	engine->unwinds++;
	/* A call whose sleds went off ends at its last event; the time since is its caller's. */
	for (; stack->depth > depth && stack_top(stack)->flags & CALL_CUT; stack->depth--)
		frame_pop(&context, stack_top(stack), stack->last_time, 0);
	sets_apart = sets_apart && stack->depth > depth && time > stack->last_time;
	uint32_t unassigned = sets_apart ? unassigned_function(engine, stack, depth) : 0;
	context = frame_context_of(engine, stack);
	for (; stack->depth > depth; stack->depth--) {
		struct frame *top = stack_top(stack);
		/* Recursive calls that end together share one uncertain stretch, which counts once.
		 */
		uint64_t *mark = &engine->last_unwinds.items[top->function];
		uint64_t uncertain = *mark == engine->unwinds ? 0 : time - stack->last_time;
		*mark = engine->unwinds;
		top->flags |= CALL_END_UNSEEN;
		if (sets_apart)
			unassigned_keep_trigger(engine, stack, time);
		frame_pop(&context, top, sets_apart ? stack->last_time : time, uncertain);
	}
	if (sets_apart)
		unassigned_add(engine, stack, unassigned, time);
	if (stack->signal_base > stack->depth)
		stack->signal_base = 0;
}

void stack_unwind(struct engine *engine, struct stack *stack, uint32_t depth, uint64_t time)
{
	unwind(engine, stack, depth, time, engine->replay->sets_doubt_apart);
}

/* When no event follows, only a call that had left for untraced code may be over. */
static void set_last_doubt_apart(struct engine *engine, struct stack *stack, uint64_t time)
{
	const struct frame *top = stack_top(stack);
	if (engine->replay->sets_doubt_apart && top->state == FRAME_TAILED_OUT)
		stack_unwind(engine, stack, stack->depth - top->chain - 1, time);
}

void stack_abandon(struct engine *engine, struct stack *stack, uint64_t time)
{
	set_last_doubt_apart(engine, stack, time);
	activity_catch_up(engine, stack, time);
	unwind(engine, stack, 0, time, false);
}

void stack_cut(struct engine *engine, struct stack *stack, uint64_t time)
{
	time = MAX(time, stack->last_time);
	if (time > stack->last_time)
		set_last_doubt_apart(engine, stack, time);
	activity_catch_up(engine, stack, time);
	struct frame_context context = frame_context_of(engine, stack);
	for (; stack->depth; stack->depth--) {
		struct frame *top = stack_top(stack);
		top->flags |= CALL_CUT;
		frame_pop(&context, top, time,
			  top->state == FRAME_TAILED_OUT ? time - stack->last_time : 0);
	}
	stack->signal_base = 0;
	stack->last_time = time;
}

bool call_is_coarse(const struct trace *trace, const struct call *call)
{
	enum { TOLERATED_PART = 10 }; /* a duration that may be a tenth off is still of use */
	struct time_window span = { call->end - call->duration, call->end },
			   after = { call->end, UINT64_MAX };
	uint64_t resolution = catalog_resolution(trace->catalog, call->function),
		 tolerated = MAX(call->duration / TOLERATED_PART, resolution);
	return resolution && (trace_held_up_ns(trace, span, true) > tolerated ||
			      trace_held_up_ns(trace, after, true) > tolerated);
}

static uint64_t missing_start(const struct engine *engine, const struct call *call)
{
	const struct trace_window *window =
		trace_window_at(engine->trace, call->function,
				call->end + engine->threads.items[call->thread].saved);
	if (!window || call->flags & CALL_CUT || !(call->flags & CALL_OUTERMOST) ||
	    engine->replay->from)
		return 0;
	return window->duration - MIN(window->duration, call->duration);
}

void stack_end_inherited(struct engine *engine, struct sink *sink, struct call *call)
{
	call->missing = missing_start(engine, call);
	if (call->flags & CALL_SPLIT)
		vec_push(&engine->split_ends, *call);
	else
		sink->end(sink, call);
}

void open_count_move(struct engine *engine, const struct stack *stack, uint32_t function)
{
	struct open_count *count = &engine->open_counts.items[function];
	if (count->open)
		map_put(&engine->parked_counts, map_pair(count->stack, function), count->open);
	count->stack = stack->id;
	count->open = (uint32_t)map_take(&engine->parked_counts, map_pair(stack->id, function));
}
