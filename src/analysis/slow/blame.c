#include "analysis/slow/blame.h"

#include <math.h>

/* Shares of the extra time. The cause is the innermost function that holds MOST of it. But a
 * function that holds NEARLY_ALL, and that typical calls never call, comes first. This blames a
 * garbage collector, say, and not its marking phase. */
#define MOST 0.5
#define NEARLY_ALL 0.8
/* A function's time grows with its number of calls and with its time per call. If one of them
 * accounts for this share of the growth, it alone is the reason. */
#define ONE_REASON 0.75
/* On a busy machine, extra work draws about as much preemption with it. So preemption is the cause
 * only if there is this many times more of it. */
#define PREEMPTION_FACTOR 1.5
enum { LEAST_WORK_DIVISOR = 16, SECOND_CAUSE_DIVISOR = 8 };

static enum reason reason_of(const struct blame *blame)
{
	if (blame->typical_calls == 0)
		return REASON_NEW;
	double growth = log((double)MAX(blame->time, 1) / (double)MAX(blame->typical_time, 1));
	double by_count = log((double)blame->calls / blame->typical_calls);
	if (by_count >= ONE_REASON * growth)
		return REASON_MORE_OFTEN;
	return by_count <= (1 - ONE_REASON) * growth ? REASON_LONGER : REASON_BOTH;
}

/* Stands for the time in any state. */
#define ALL_STATES RUN_STATES

static uint64_t time_of(const struct usage *usage, bool with_callees, enum run_state state)
{
	uint64_t time = with_callees ? usage->total : usage->self;
	if (state == ALL_STATES)
		return time;
	return state_times_of(with_callees ? usage->total_states : usage->self_states, time)
		.ns[state];
}

/* What each state has beyond the mean of `count` typical calls. Returns the one that has most. */
static enum run_state extras_of(struct state_times times, struct state_times typical,
				uint64_t count, struct state_times *out)
{
	enum run_state most = STATE_RUNNING;
	for (enum run_state state = 0; state < RUN_STATES; state++) {
		out->ns[state] =
			times.ns[state] - MIN(times.ns[state], typical.ns[state] / MAX(count, 1));
		most = out->ns[state] > out->ns[most] ? state : most;
	}
	if (most == STATE_PREEMPTED &&
	    (double)out->ns[most] < PREEMPTION_FACTOR * (double)out->ns[STATE_RUNNING])
		return STATE_RUNNING;
	return most;
}

static struct blame blame_of(const struct usage *usage, const struct baseline *baseline,
			     bool with_callees, enum run_state state)
{
	struct usage sum = usage_table_find(&baseline->usages, usage->function);
	uint64_t count = MAX(baseline->count, 1);
	struct state_times extras;
	struct blame blame = { .function = usage->function,
			       .time = time_of(usage, with_callees, state),
			       .typical_time = time_of(&sum, with_callees, state) / count,
			       .uncertain = usage->uncertain,
			       .calls = usage->calls,
			       .typical_calls = (double)sum.calls / (double)count,
			       .state = state };
	if (state == ALL_STATES)
		blame.state = extras_of(state_times_of(usage->self_states, usage->self),
					state_times_of(sum.self_states, sum.self), count, &extras);
	blame.extra = blame.time - MIN(blame.time, blame.typical_time);
	blame.reason = baseline->count ? reason_of(&blame) : REASON_UNKNOWN;
	return blame;
}

static bool holds(const struct explanation *explanation, const struct blame *blame, double share)
{
	return blame->extra &&
	       (double)blame->extra >= share * (double)explanation->extras.ns[explanation->state];
}

/* The callee with the least time among those that hold `share`; false if none does. */
static bool find_innermost(const struct explanation *explanation, const struct baseline *baseline,
			   double share, struct blame *out)
{
	const struct collected_call *collected = explanation->collected;
	bool found = false;
	for (size_t i = 1; i < collected->usages.list.count; i++) {
		struct blame blame = blame_of(&collected->usages.list.items[i], baseline, true,
					      explanation->state);
		if (holds(explanation, &blame, share) && (!found || blame.time <= out->time)) {
			*out = blame;
			found = true;
		}
	}
	return found;
}

/* The function whose self time holds most of the extra time, or NULL. */
static const struct usage *find_by_self(const struct explanation *explanation,
					const struct baseline *baseline)
{
	const struct usage *best = NULL;
	uint64_t most = 0;
	vec_each (usage, &explanation->collected->usages.list) {
		struct blame blame = blame_of(usage, baseline, false, explanation->state);
		if (holds(explanation, &blame, MOST) && blame.extra > most) {
			best = usage;
			most = blame.extra;
		}
	}
	return best;
}

static void find_cause(struct explanation *explanation, const struct baseline *baseline)
{
	struct blame *cause = &explanation->cause;
	struct blame own = blame_of(explanation->collected->usages.list.items, baseline, false,
				    explanation->state);
	/* Test the function's own time first. Under recursion it would count as a callee's too. */
	if (holds(explanation, &own, MOST)) {
		*cause = own;
		return;
	}
	if (find_innermost(explanation, baseline, NEARLY_ALL, cause) && cause->reason == REASON_NEW)
		return;
	const struct usage *by_self = find_by_self(explanation, baseline);
	if (by_self) {
		*cause = blame_of(by_self, baseline, true, explanation->state);
	} else if (!find_innermost(explanation, baseline, MOST, cause)) {
		*cause = own;
		explanation->spread = true;
	}
}

/* Takes the heaviest of the paths to the cause. A tree that was cut short may have none. */
static void find_path(struct explanation *explanation)
{
	const struct tree *tree = &explanation->collected->tree;
	const struct tree_node *nodes = tree->nodes.items, *best = NULL;
	vec_each (node, &tree->nodes)
		if (node->function == explanation->cause.function &&
		    (!best || node->total > best->total))
			best = node;
	for (; best && best->depth; best = &nodes[best->parent]) {
		vec_extend(&explanation->path, best->depth);
		explanation->path.items[best->depth - 1] = best->function;
	}
}

static int compare_blames(const void *left, const void *right)
{
	const struct blame *a = left, *b = right;
	return a->extra != b->extra ? COMPARE(b->extra, a->extra)
				    : COMPARE(a->function, b->function);
}

/* What had left the ring is in no state. It still counts against any cause in the rest. */
static void divide_by_state(struct explanation *explanation, const struct baseline *baseline)
{
	const struct collected_call *collected = explanation->collected;
	uint64_t missing = collected->call.missing;
	explanation->times = state_times_of(collected->states, collected->call.duration - missing);
	explanation->state =
		extras_of(explanation->times, state_times_of(baseline->states, baseline->duration),
			  baseline->count, &explanation->extras);
	if (missing > explanation->extras.ns[explanation->state])
		explanation->state = STATE_RUNNING;
	explanation->extras.ns[STATE_RUNNING] += explanation->state == STATE_RUNNING ? missing : 0;
	explanation->times.ns[STATE_UNKNOWN] += missing;
}

/* Load changes no count of calls, so more calls are the cause however busy the machine was. */
static bool has_more_work(const struct explanation *running)
{
	return !running->spread && running->cause.reason == REASON_MORE_OFTEN &&
	       running->cause.extra > running->extra / LEAST_WORK_DIVISOR;
}

/* Each step of a coarse clock, and each hold-up, goes whole to whatever function it finds. */
static bool is_too_coarse(const struct explanation *explanation, const struct reader *reader)
{
	const struct collected_call *collected = explanation->collected;
	const struct trace *trace = reader_thread(reader, collected->pick.thread).trace;
	struct time_window span = { collected->start, collected->call.end };
	return trace->options.resolution && explanation->state == STATE_RUNNING &&
	       explanation->extra / 2 <
		       trace_held_up_ns(trace, span, false) + 2 * trace->options.resolution;
}

static void explain(struct explanation *explanation, const struct baseline *baseline,
		    const struct reader *reader)
{
	const struct collected_call *collected = explanation->collected;
	uint64_t duration = collected->call.duration;
	explanation->compared = baseline->count;
	explanation->typical = baseline->duration / MAX(baseline->count, 1);
	explanation->extra = duration - MIN(duration, explanation->typical);
	explanation->extras.ns[STATE_RUNNING] = explanation->extra;
	if (explanation->has_states)
		divide_by_state(explanation, baseline);
	vec_each (usage, &collected->usages.list) {
		struct blame blame = blame_of(usage, baseline, false, ALL_STATES);
		if (blame.extra)
			vec_push(&explanation->blames, blame);
	}
	vec_sort(&explanation->blames, compare_blames);
	struct explanation running = *explanation;
	running.state = STATE_RUNNING;
	find_cause(&running, baseline);
	explanation->worker = running.cause.function;
	if (explanation->state == STATE_PREEMPTED && has_more_work(&running))
		explanation->state = STATE_RUNNING;
	find_cause(explanation, baseline);
	explanation->too_coarse = is_too_coarse(explanation, reader);
	explanation->spread |= explanation->too_coarse;
	find_path(explanation);
}

static int compare_slowest_first(const void *left, const void *right)
{
	const struct collected_call *a = ((const struct explanation *)left)->collected;
	const struct collected_call *b = ((const struct explanation *)right)->collected;
	return a->call.duration != b->call.duration ? COMPARE(b->call.duration, a->call.duration)
						    : COMPARE(a, b);
}

explanation_vec explanations_make(const struct collector *collector, const struct reader *reader)
{
	bool has_states = reader_has_activity(reader);
	explanation_vec explanations = { 0 };
	vec_each (collected, &collector->calls)
		if (collected->pick.slow && collected->ended)
			vec_push(&explanations, ((struct explanation){ .collected = collected,
								       .has_states = has_states }));
	vec_each (explanation, &explanations)
		explain(explanation,
			collector_baseline(collector, explanation->collected->pick.function),
			reader);
	vec_sort(&explanations, compare_slowest_first);
	return explanations;
}

enum verdict explanation_verdict(const struct explanation *explanation,
				 const struct catalog *catalog)
{
	bool unassigned = catalog_is_unassigned(catalog, explanation->cause.function);
	if (!explanation->extra)
		return VERDICT_TYPICAL;
	/* Whose time it was makes no difference to preemption. */
	if (explanation->state == STATE_PREEMPTED ||
	    (explanation->state != STATE_RUNNING && !unassigned))
		return VERDICT_STATE;
	if (explanation->spread)
		return explanation->collected->call.missing ? VERDICT_LEFT_RING
		       : explanation->too_coarse            ? VERDICT_TOO_COARSE
							    : VERDICT_SPREAD;
	return unassigned ? VERDICT_UNASSIGNED : VERDICT_FUNCTION;
}

bool explanation_has_second_cause(const struct explanation *explanation, enum run_state state)
{
	return state != explanation->state && explanation->extra &&
	       explanation->extras.ns[state] > explanation->extra / SECOND_CAUSE_DIVISOR;
}

bool explanations_find_holders(struct collector *collector, const struct reader *reader,
			       struct error *err)
{
	enum { LEAST_PART = 20 }; /* of the call, for a wait to be worth another pass */
	call_wait_refs waits = { 0 };
	vec_each (collected, &collector->calls)
		vec_each (sum, &collected->waits)
			if (sum->ns >= collected->call.duration / LEAST_PART ||
			    (sum->wait && sum->wait->holder_tid))
				vec_push(&waits, sum);
	bool read = waits_explain(&waits, reader, err);
	vec_free(&waits);
	return read;
}

const struct call_wait *explanation_main_wait(const struct explanation *explanation)
{
	const call_wait_vec *waits = &explanation->collected->waits;
	vec_each (blame, &explanation->blames)
		vec_each (sum, waits)
			if (blame->state == STATE_BLOCKED && sum->function == blame->function)
				return sum;
	return waits->items;
}

void explanations_free(explanation_vec *explanations)
{
	vec_each (explanation, explanations) {
		vec_free(&explanation->blames);
		vec_free(&explanation->path);
	}
	vec_free(explanations);
}
