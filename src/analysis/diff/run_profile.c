#include "analysis/diff/run_profile.h"

enum { LONGEST_GAP_NS = 1000 };

static ALWAYS_INLINE void note_event(struct run_profile *profile, uint32_t number, uint64_t time,
				     bool entry)
{
	vec_extend(&profile->threads, (size_t)number + 1);
	struct run_thread *thread = &profile->threads.items[number];
	uint64_t gap = time - thread->time;
	/* Skip the time from an entry to its exit, which is the program's code, and the zero gaps
	 * between the ends of a chain of tail calls. */
	if ((entry || !thread->entered) && gap && gap < LONGEST_GAP_NS)
		histogram_add(&profile->gaps, gap);
	thread->time = time;
	thread->entered = entry;
}

static void note_start(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		       uint64_t time)
{
	struct run_profile *profile = (struct run_profile *)sink;
	(void)stack, (void)node;
	profile->first = MIN(profile->first, time);
	note_event(profile, thread, time, true);
}

static ALWAYS_INLINE struct run_function *function_of(struct run_profile *profile,
						      uint32_t function)
{
	vec_extend(&profile->functions, (size_t)function + 1);
	return &profile->functions.items[function];
}

static void add_spent(struct sink *sink, const struct spent_time *spent)
{
	struct run_profile *profile = (struct run_profile *)sink;
	const struct stretch *stretch = &spent->stretch;
	call_states_add(&profile->open, spent);
	if (stretch->place != NO_PLACE)
		map_put(&profile->sampled, stretch->place, 1);
	if (stretch->wait)
		function_of(profile, spent->function)->own_waits +=
			(int64_t)(stretch->end - stretch->start) *
			(wait_ends_by_itself(stretch->wait) ? 1 : -1);
}

/* A call with unknown time counts, but says nothing of how long a call takes. */
static void measure_waiting_call(struct run_function *function, const struct call *call,
				 struct state_times reported)
{
	struct state_times times = state_times_of(reported, call->self);
	uint64_t cpu = times.ns[STATE_RUNNING], blocked = times.ns[STATE_BLOCKED];
	state_times_merge(&function->states, &reported);
	if (!call_is_whole(call) || !state_times_are_known(&times))
		return;
	histogram_add(blocked ? &function->blocked[PART_CPU] : &function->unblocked, cpu);
	if (!blocked)
		return;
	histogram_add(&function->blocked[PART_BLOCKED], blocked);
	histogram_add(&function->blocked[PART_ELAPSED], cpu + blocked);
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct run_profile *profile = (struct run_profile *)sink;
	struct run_function *function = function_of(profile, call->function);
	struct state_times reported;
	note_event(profile, call->thread, call->end, false);
	profile->last = MAX(profile->last, call->end);
	function->calls += !(call->flags & CALL_INHERITED);
	function->self += call->self;
	function->total += call->flags & CALL_OUTERMOST ? call->duration : 0;
	if (call_is_whole(call))
		histogram_add(&function->durations, call->duration);
	if (call_states_take(&profile->open, call, &reported))
		measure_waiting_call(function, call, reported);
	else if (call_is_whole(call))
		histogram_add(&function->unblocked, call->self);
}

bool run_profile_read(struct run_profile *profile, struct error *err)
{
	struct reader *reader = &profile->reader;
	profile->sink = (struct sink){ .begin = call_states_begin,
				       .started = note_start,
				       .end = end_call,
				       .spent = add_spent };
	profile->first = UINT64_MAX;
	reader->options.filter.sets_doubt_apart = true;
	if (!reader_read(reader, &profile->sink, err))
		return false;
	/* The time between calls measures the machine's speed only while it still holds the
	 * tracer's own cost. */
	if (reader->options.filter.compensate)
		histogram_free(&profile->gaps);
	/* A check in CI must not pass because nothing was recorded. */
	return profile->functions.count ||
	       fail(err, ERROR_CORRUPT, "%s has no calls to compare", reader->options.paths[0]);
}

void run_function_times(struct run_function *function, enum time_part part, struct histogram *out)
{
	histogram_merge(out, &function->blocked[part]);
	if (part != PART_BLOCKED)
		histogram_merge(out, &function->unblocked);
}

void run_profile_free(struct run_profile *profile)
{
	vec_each (function, &profile->functions) {
		histogram_free(&function->durations);
		histogram_free(&function->unblocked);
		for (size_t part = 0; part < TIME_PARTS; part++)
			histogram_free(&function->blocked[part]);
	}
	histogram_free(&profile->gaps);
	call_states_free(&profile->open);
	map_free(&profile->sampled);
	vec_free(&profile->threads);
	vec_free(&profile->functions);
	reader_free(&profile->reader);
}
