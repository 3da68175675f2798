#include "analysis/profile/profile.h"

enum { CACHED_TALLIES = 1024 };

static ALWAYS_INLINE void tally_add(struct tally *tally, const struct call *call)
{
	tally->self += call->self;
	tally->uncertain += call->uncertain;
	tally->total += call->flags & CALL_OUTERMOST ? call->duration : 0;
	tally->sum += call_is_whole(call) ? call->duration : 0;
	if (likely(call_is_whole(call)))
		histogram_add(&tally->durations, call->duration);
	else if (call->flags & CALL_INHERITED)
		tally->in_progress++;
	else if (call->flags & CALL_CUT)
		tally->unfinished++;
	else
		tally->untimed++;
}

static __attribute__((noinline)) void add_unusual(struct profile *profile, const struct call *call)
{
	vec_extend(&profile->tallies, (size_t)call->function + 1);
	tally_add(&profile->tallies.items[call->function], call);
}

/* With thousands of functions, a tally and its bucket are two cache misses. Taking many calls at a
 * time lets those overlap. */
void profile_flush(struct profile *profile)
{
	struct tally *tallies = profile->tallies.items;
	const struct queued_call *end = profile->queue + profile->queued;
	for (const struct queued_call *call = profile->queue;
	     profile->tallies.count > CACHED_TALLIES && call < end; call++)
		histogram_prefetch(&tallies[call->function].durations, call->duration);
	for (const struct queued_call *call = profile->queue; call < end; call++) {
		struct tally *tally = &tallies[call->function];
		uint64_t duration = call->duration, self = call->self,
			 total = duration & -(uint64_t)call->is_outermost;
		tally->self += self;
		tally->total += total;
		tally->sum += duration;
		histogram_add(&tally->durations, duration);
	}
	profile->queued = 0;
}

static void add_by_function(struct sink *sink, const struct call *call)
{
	struct profile *profile = (struct profile *)sink;
	if (unlikely(call->function >= profile->tallies.count || call->flags > CALL_OUTERMOST ||
		     call->uncertain)) {
		add_unusual(profile, call);
		return;
	}
	profile->queue[profile->queued] =
		(struct queued_call){ call->function, call->flags, call->duration, call->self };
	if (unlikely(++profile->queued == COUNT_OF(profile->queue)))
		profile_flush(profile);
}

static size_t tally_by_thread(struct profile *profile, uint32_t thread, uint32_t function)
{
	uint64_t key = map_pair(*profile->first_thread + thread, function);
	uint64_t number = map_intern(&profile->by_thread, key);
	if (number > profile->tallies.count) {
		vec_push(&profile->tallies, (struct tally){ 0 });
		vec_push(&profile->keys, key);
	}
	return number - 1;
}

static void add_by_thread(struct sink *sink, const struct call *call)
{
	struct profile *profile = (struct profile *)sink;
	size_t index = tally_by_thread(profile, call->thread, call->function);
	tally_add(&profile->tallies.items[index], call);
}

static void add_spent(struct sink *sink, const struct spent_time *spent)
{
	struct profile *profile = (struct profile *)sink;
	size_t index = profile->first_thread
			       ? tally_by_thread(profile, spent->thread, spent->function)
			       : spent->function;
	vec_extend(&profile->spent, index + 1);
	state_times_add(&profile->spent.items[index].states, &spent->stretch);
	if (!spent->is_coarse)
		sample_counts_add(&profile->spent.items[index].samples, &spent->stretch);
}

static struct sink *split(struct sink *sink)
{
	struct profile *twin = xmalloc(sizeof *twin);
	profile_init(twin, ((struct profile *)sink)->first_thread);
	return &twin->sink;
}

static void merge_tally(struct tally *sum, struct tally *more)
{
	sum->total += more->total;
	sum->self += more->self;
	sum->sum += more->sum;
	sum->uncertain += more->uncertain;
	sum->in_progress += more->in_progress;
	sum->unfinished += more->unfinished;
	sum->untimed += more->untimed;
	histogram_merge(&sum->durations, &more->durations);
	histogram_free(&more->durations);
}

static void merge(struct profile *profile, struct profile *twin)
{
	profile_flush(twin);
	vec_extend(&twin->tallies, twin->spent.count);
	vec_extend(&twin->spent, twin->tallies.count);
	for (size_t i = 0; i < twin->tallies.count; i++) {
		uint64_t key = twin->keys.count ? twin->keys.items[i] : 0;
		size_t to =
			twin->keys.count
				? tally_by_thread(profile,
						  (uint32_t)(key >> 32) - *profile->first_thread,
						  (uint32_t)key)
				: i;
		vec_extend(&profile->tallies, to + 1);
		vec_extend(&profile->spent, to + 1);
		merge_tally(&profile->tallies.items[to], &twin->tallies.items[i]);
		state_times_merge(&profile->spent.items[to].states, &twin->spent.items[i].states);
		sample_counts_merge(&profile->spent.items[to].samples,
				    &twin->spent.items[i].samples);
	}
}

static bool join(struct sink *sink, struct sink **twins, size_t count, bool wanted)
{
	for (size_t i = 0; i < count; i++) {
		if (wanted)
			merge((struct profile *)sink, (struct profile *)twins[i]);
		profile_free((struct profile *)twins[i]);
		free(twins[i]);
	}
	return wanted;
}

void profile_init(struct profile *profile, const uint32_t *first_thread)
{
	*profile = (struct profile){ .sink.end = first_thread ? add_by_thread : add_by_function,
				     .sink.spent = add_spent,
				     .sink.split = split,
				     .sink.join = join,
				     .first_thread = first_thread };
}

void profile_measure_durations(struct histogram *durations, uint64_t measures[MEASURE_COUNT])
{
	measures[MEASURE_MIN] = durations->min;
	measures[MEASURE_P50] = histogram_percentile(durations, 50);
	measures[MEASURE_P90] = histogram_percentile(durations, 90);
	measures[MEASURE_P99] = histogram_percentile(durations, 99);
	measures[MEASURE_P999] =
		histogram_at_rank(durations, durations->count - durations->count / 1000);
	measures[MEASURE_MAX] = durations->max;
}

void profile_finish(struct profile *profile)
{
	profile_flush(profile);
	vec_extend(&profile->spent, profile->tallies.count);
	for (size_t i = 0; i < profile->tallies.count; i++) {
		struct tally *tally = &profile->tallies.items[i];
		struct histogram *durations = &tally->durations;
		uint64_t key = profile->keys.count ? profile->keys.items[i] : i;
		if (!durations->count && !tally->in_progress && !tally->unfinished &&
		    !tally->untimed)
			continue;
		struct profile_row row = {
			.function = (uint32_t)key,
			.thread = (uint32_t)(key >> 32),
			.measures = { [MEASURE_CALLS] =
					      durations->count + tally->unfinished + tally->untimed,
				      [MEASURE_TOTAL] = tally->total,
				      [MEASURE_SELF] = tally->self,
				      [MEASURE_MEAN] = tally->sum / MAX(durations->count, 1),
				      [MEASURE_UNCERTAIN] = tally->uncertain },
			.in_progress = tally->in_progress,
			.unfinished = tally->unfinished,
			.timed = durations->count,
			.states = state_times_of(profile->spent.items[i].states, tally->self),
			.samples = &profile->spent.items[i].samples,
		};
		for (enum run_state state = 0; state < STATE_UNKNOWN; state++)
			if (state_times_are_known(&row.states))
				row.measures[MEASURE_CPU + (int)state] =
					state_times_shown(&row.states, state);
		profile_measure_durations(durations, row.measures);
		vec_push(&profile->rows, row);
		histogram_free(durations);
	}
}

void profile_free(struct profile *profile)
{
	vec_each (tally, &profile->tallies)
		histogram_free(&tally->durations);
	vec_each (tally, &profile->spent)
		map_free(&tally->samples.by_place);
	vec_free(&profile->spent);
	vec_free(&profile->tallies);
	vec_free(&profile->keys);
	vec_free(&profile->rows);
	map_free(&profile->by_thread);
}
