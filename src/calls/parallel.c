#include "calls/parallel.h"

#include "base/threads.h"
#include "calls/engine.h"

/* Each part has sums of its own, and so takes memory. */
enum { PART_LIMIT = 16, EVENTS_PER_PART = 2 << 20, BATCHES_PER_PROGRESS = 1024 };

/* A thread's open calls at the edge of a part. */
struct edge {
	VEC(struct frame) frames;
	uint64_t time;
};

struct worker {
	struct trace_part part;
	struct replay replay;
	struct engine *engine;
	struct edge first, last;
	bool *given_up; /* shared by all */
	size_t part_count;
	pthread_t thread;
	bool has_thread;
};

static struct stack *stack_of(const struct worker *worker, uint32_t thread)
{
	return engine_thread(worker->engine, thread)->own;
}

static void take_edge(struct edge *edge, const struct stack *stack)
{
	edge->frames.count = 0;
	for (uint32_t depth = 1; depth <= stack->depth; depth++)
		vec_push(&edge->frames, stack->frames[depth]);
	edge->time = stack->last_time;
}

static void begin_in_the_middle(struct worker *worker)
{
	struct stack *stack = stack_of(worker, worker->part.first_thread);
	for (uint32_t depth = 1; depth <= stack->depth; depth++)
		stack->frames[depth].flags |= CALL_SPLIT;
	take_edge(&worker->first, stack);
}

/* The parts are of one size, so the first stands for all. */
static void show_progress(const struct worker *worker)
{
	struct trace all = { .events_read = worker->part.trace->events_read * worker->part_count,
			     .events_expected = worker->part.trace->events_expected };
	all.events_read = MIN(all.events_read, all.events_expected);
	worker->replay.progress(&all);
}

static void *replay_part(void *argument)
{
	struct worker *worker = argument;
	struct trace *trace = worker->part.trace;
	struct batch batch;
	for (uint64_t batches = 1;
	     !load_relaxed(worker->given_up) && trace->ops->peek(trace, &batch); batches++) {
		trace->ops->consume(trace, engine_feed(worker->engine, &batch));
		if (batch.inherited && batch.thread == worker->part.first_thread)
			begin_in_the_middle(worker);
		if (worker->engine->coroutines || worker->engine->over_limit || batch.after_gap)
			store_relaxed(worker->given_up, true);
		if (worker->replay.progress && batches % BATCHES_PER_PROGRESS == 0)
			show_progress(worker);
	}
	return NULL;
}

static void replay_parts(struct worker *workers, size_t count)
{
	for (size_t i = 1; i < count; i++)
		workers[i].has_thread = !thread_start_without_signals(
			&workers[i].thread, "fluoro-read", replay_part, &workers[i]);
	for (size_t i = 0; i < count; i++) {
		if (workers[i].has_thread)
			pthread_join(workers[i].thread, NULL);
		else
			replay_part(&workers[i]);
	}
}

/* Takes the calls that the next part goes on with out of the engine, and ends the others. */
static bool end_calls(struct worker *worker)
{
	if (worker->part.last_thread != NO_THREAD) {
		struct stack *stack = stack_of(worker, worker->part.last_thread);
		if (stack->signal_base)
			return false;
		take_edge(&worker->last, stack);
		stack->depth = 0;
	}
	engine_end_calls(worker->engine);
	return true;
}

/* Whether the checkpoint says what the engine before it found. It can be stamped later, by a note,
 * which matters only if the innermost call then ends unseen. */
static bool edges_meet(const struct worker *earlier, const struct worker *later)
{
	const struct edge *a = &earlier->last, *b = &later->first;
	const struct call *first_end = later->engine->split_ends.items;
	if (a->frames.count != b->frames.count || (a->frames.count && a->time != b->time &&
						   first_end && first_end->flags & CALL_END_UNSEEN))
		return false;
	for (size_t i = 0; i < a->frames.count; i++) {
		const struct frame *x = &a->frames.items[i], *y = &b->frames.items[i];
		if (x->function != y->function || x->sp != y->sp || x->chain != y->chain ||
		    x->state != y->state)
			return false;
	}
	return true;
}

/* A call that is open across parts. */
struct split_call {
	uint64_t start, self;
	uint32_t node, flags;
};

typedef VEC(struct split_call) split_call_vec;

static void end_split_calls(const struct worker *worker, split_call_vec *open, struct sink *sink)
{
	const struct trace *trace = worker->part.trace;
	for (size_t i = 0; i < worker->engine->split_ends.count && open->count; i++) {
		const struct split_call *begun = &open->items[--open->count];
		struct call call = worker->engine->split_ends.items[i];
		call.node = begun->node;
		call.flags &= ~(uint32_t)(CALL_INHERITED | CALL_SPLIT | CALL_COARSE);
		call.flags |= begun->flags;
		call.duration = call.end - begun->start;
		call.self += begun->self;
		if (call_is_coarse(trace, &call))
			call.flags |= CALL_COARSE;
		sink->end(sink, &call);
	}
}

/* `until` is where the next part takes over. */
static void carry_split_calls(const struct worker *worker, uint64_t until, split_call_vec *open,
			      struct sink *sink)
{
	const struct edge *edge = &worker->last;
	for (size_t i = 0; i < edge->frames.count; i++) {
		const struct frame *frame = &edge->frames.items[i];
		uint64_t end = i + 1 < edge->frames.count ? frame[1].start : until;
		if (i == open->count) {
			uint32_t parent = i ? vec_last(open)->node : 0;
			uint32_t node = sink->begin ? sink->begin(sink, worker->part.last_thread,
								  parent, frame->function)
						    : 0;
			vec_push(open, (struct split_call){ frame->start, 0, node, frame->flags });
		}
		open->items[i].self += end - frame->start - frame->callees;
	}
}

static void deliver_rest(const struct worker *workers, size_t count, struct sink *sink,
			 struct trace *trace, struct replay *replay)
{
	split_call_vec open = { 0 };
	struct engine sums = { 0 };
	for (const struct worker *worker = workers; worker < workers + count; worker++) {
		end_split_calls(worker, &open, sink);
		if (worker->part.last_thread != NO_THREAD)
			carry_split_calls(worker, worker[1].first.time, &open, sink);
		vec_each (stack, &worker->replay.open_stacks)
			if (replay->open_stacks.count < OPEN_STACK_LIMIT)
				vec_push(&replay->open_stacks, *stack);
		sums.unmatched_exits += worker->engine->unmatched_exits;
		sums.folded_tail_calls += worker->engine->folded_tail_calls;
	}
	engine_add_warnings(&sums, trace);
	vec_free(&open);
}

static size_t parts_wanted(const struct trace *trace)
{
	const char *setting = getenv(READ_THREADS_VARIABLE);
	uint64_t wanted = setting ? strtoull(setting, NULL, 10)
				  : MIN(cpus_available(), trace->events_expected / EVENTS_PER_PART);
	return (size_t)MIN(MAX(wanted, 1), PART_LIMIT);
}

static bool is_plain(const struct replay *replay)
{
	return !replay->from && !replay->to && !replay->compensate && !replay->sets_doubt_apart &&
	       !replay->rules && !replay->drops_open_calls && !replay->in_order;
}

bool calls_replay_in_parallel(struct trace *trace, struct sink *sink, struct replay *replay)
{
	struct trace_part parts[PART_LIMIT];
	struct sink *twins[PART_LIMIT];
	size_t count = sink->split && trace->ops->split && is_plain(replay)
			       ? trace->ops->split(trace, parts, parts_wanted(trace))
			       : 0;
	if (!count)
		return false;
	struct worker *workers = xcalloc(count, sizeof *workers);
	bool given_up = false;
	for (size_t i = 0; i < count; i++) {
		workers[i] = (struct worker){ .part = parts[i],
					      .replay.progress = i ? NULL : replay->progress,
					      .given_up = &given_up,
					      .part_count = count };
		twins[i] = sink->split(sink);
		workers[i].engine = engine_create(parts[i].trace, twins[i], &workers[i].replay);
	}
	replay_parts(workers, count);
	bool done = !given_up && trace->ops->gather(trace, parts, count);
	for (size_t i = 0; i < count; i++)
		done = done && end_calls(&workers[i]);
	for (size_t i = 1; i < count; i++)
		done = done && edges_meet(&workers[i - 1], &workers[i]);
	done = sink->join(sink, twins, count, done);
	if (done)
		deliver_rest(workers, count, sink, trace, replay);
	for (size_t i = 0; i < count; i++) {
		engine_destroy(workers[i].engine);
		vec_free(&workers[i].replay.open_stacks);
		vec_free(&workers[i].first.frames);
		vec_free(&workers[i].last.frames);
	}
	free(workers);
	trace->ops->join(trace, parts, count, done);
	return done;
}
