#include "analysis/diff/run_profile.h"

enum { LONGEST_GAP_NS = 1000 };

static struct run_profile_thread *thread_of(struct run_profile *profile, uint32_t thread)
{
	vec_extend(&profile->threads, (size_t)thread + 1);
	return &profile->threads.items[thread];
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	(void)sink, (void)thread, (void)parent, (void)function;
	return 0;
}

static void note_event(struct run_profile *profile, struct run_profile_thread *thread,
		       uint64_t time, bool entry)
{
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
	note_event(profile, thread_of(profile, thread), time, true);
}

static void count_call(struct sink *sink, const struct call *call)
{
	struct run_profile *profile = (struct run_profile *)sink;
	struct run_profile_thread *thread = thread_of(profile, call->thread);
	note_event(profile, thread, call->end, false);
	thread->busy += call->self;
	profile->last = MAX(profile->last, call->end);
	vec_extend(&profile->functions, (size_t)call->function + 1);
	struct run_profile_sums *sums = &profile->functions.items[call->function];
	sums->calls += !(call->flags & CALL_INHERITED);
	sums->whole_calls += call_is_whole(call);
	sums->self += call->self;
	sums->total += call->flags & CALL_OUTERMOST ? call->duration : 0;
	sums->shared |= sums->thread && sums->thread != call->thread + 1;
	sums->thread = call->thread + 1;
}

static void measure_call(struct sink *sink, const struct call *call)
{
	struct run_profile *profile = (struct run_profile *)sink;
	/* A trace that is still being written can have grown since the first pass. */
	if (!call_is_whole(call) || call->function >= profile->row_of.count)
		return;
	struct run_profile_row *row = &profile->rows.items[profile->row_of.items[call->function]];
	if (unlikely(row->seen == row->stage_end)) {
		if (row->seen == row->sums.whole_calls)
			return;
		row->stage_end = row->sums.whole_calls * ++row->stage / row->stage_count;
	}
	row->seen++;
	histogram_add(&row->durations, call->duration);
	histogram_add(&row->stages[row->stage - 1], call->self);
}

void run_profile_init(struct run_profile *profile)
{
	*profile = (struct run_profile){
		.sink = { .begin = begin_call, .started = note_start, .end = count_call },
		.first = UINT64_MAX,
	};
}

void run_profile_group(struct run_profile *profile, size_t row_count)
{
	profile->sink = (struct sink){ .end = measure_call };
	vec_extend(&profile->rows, row_count);
	for (size_t function = 0; function < profile->functions.count; function++) {
		const struct run_profile_sums *part = &profile->functions.items[function];
		struct run_profile_sums *sums =
			&profile->rows.items[profile->row_of.items[function]].sums;
		sums->calls += part->calls;
		sums->whole_calls += part->whole_calls;
		sums->self += part->self;
		sums->total += part->total;
		sums->shared |= part->shared;
		sums->thread = MAX(sums->thread, part->thread);
	}
}

void run_profile_set_stages(struct run_profile_row *row, uint32_t count)
{
	row->stage_count = count;
	row->stages = xcalloc(count, sizeof *row->stages);
}

void run_profile_free(struct run_profile *profile)
{
	vec_each (row, &profile->rows) {
		histogram_free(&row->durations);
		for (uint32_t i = 0; i < row->stage_count; i++)
			histogram_free(&row->stages[i]);
		free(row->stages);
	}
	histogram_free(&profile->gaps);
	vec_free(&profile->rows);
	vec_free(&profile->row_of);
	vec_free(&profile->threads);
	vec_free(&profile->functions);
}
