#include "analysis/overview/slowest_calls.h"

#include "analysis/overview/lane_key.h"
#include "analysis/overview/overview.h"

/* The Nth slowest call may keep budget / (SHARES * (N + 1)) slices, plus LEAST_QUOTA. */
enum { SHARES = 5, LEAST_QUOTA = 24 };

/* If a function has fewer calls than this, and one holds most of its thread's calls, that one is a
 * main loop and not an outlier. */
enum { FEW_CALLS = 8 };

enum { SAMPLED_LIMIT = 600000 };

/* A coarse clock can add this many of its steps to any call. */
enum { COARSE_STEPS = 2 };

struct slowest_calls_frame {
	uint64_t start, ordinal, thread_ordinal;
	uint32_t thread;
};

struct slowest_calls_lane {
	uint64_t key, begun;
	VEC(struct slowest_calls_frame) open;
};

static __attribute__((noinline)) struct slowest_calls_lane *
switch_lane(struct slowest_calls *finder, uint64_t key)
{
	finder->recent = map_get_pointer(&finder->lanes, key);
	if (!finder->recent) {
		finder->recent = xcalloc(1, sizeof *finder->recent);
		finder->recent->key = key;
		map_put(&finder->lanes, key, (uintptr_t)finder->recent);
	}
	return finder->recent;
}

static ALWAYS_INLINE struct slowest_calls_lane *find_lane(struct slowest_calls *finder,
							  uint32_t thread, uint32_t stack)
{
	uint64_t key = lane_key(finder->reader->thread_count, thread, stack, LANE_CALLS);
	return likely(finder->recent && finder->recent->key == key) ? finder->recent
								    : switch_lane(finder, key);
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct slowest_calls *finder = (struct slowest_calls *)sink;
	(void)thread, (void)parent;
	vec_extend(&finder->rankings, (size_t)function + 1);
	return 0;
}

static void start_call(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		       uint64_t time)
{
	struct slowest_calls *finder = (struct slowest_calls *)sink;
	struct slowest_calls_lane *lane = find_lane(finder, thread, stack);
	(void)node;
	thread += finder->reader->thread_count;
	vec_extend(&finder->begun, (size_t)thread + 1);
	vec_push(&lane->open, (struct slowest_calls_frame){
				      time, ++lane->begun, ++finder->begun.items[thread], thread });
}

static __attribute__((noinline)) void rank_call(struct slowest_calls *finder,
						const struct slowest_calls_lane *lane,
						const struct call *call)
{
	const struct slowest_calls_frame *frame = &lane->open.items[lane->open.count];
	struct slowest_calls_ranking *ranking = &finder->rankings.items[call->function];
	size_t room = finder->reader->catalog.functions.items[call->function].trigger_ns
			      ? NOTABLE_PER_TRIGGER
			      : NOTABLE_PER_FUNCTION;
	if (ranking->calls.count < room)
		vec_extend(&ranking->calls, ranking->calls.count + 1);
	struct ranked_call *place = vec_last(&ranking->calls);
	for (; place > ranking->calls.items &&
	       place[-1].duration + place[-1].missing < call_latency(call);
	     place--)
		*place = place[-1];
	*place = (struct ranked_call){
		.lane = lane,
		.ordinal = frame->ordinal,
		.thread_ordinal = frame->thread_ordinal,
		.calls = lane->begun - frame->ordinal + 1,
		.start = frame->start,
		.end = MAX(call->end, frame->start),
		.duration = call->duration,
		.missing = call->missing,
		.thread = frame->thread,
		.depth = lane->open.count & (2 * CALL_DEPTH_LIMIT - 1),
		.recursive =
			ranking->nested_lane == lane && ranking->nested_ordinal > frame->ordinal,
		.end_unseen = (call->flags & CALL_END_UNSEEN) > 0,
	};
	if (ranking->calls.count == room)
		ranking->threshold = vec_last(&ranking->calls)->duration +
				     vec_last(&ranking->calls)->missing + 1;
}

static __attribute__((noinline)) void sample_call(struct slowest_calls *finder, uint64_t place,
						  const struct slowest_calls_frame *frame,
						  const struct call *call)
{
	pick_vec *sample = &finder->rankings.items[call->function].sample;
	finder->sampled += place == sample->count;
	sample_put(sample, place,
		   (struct pick){ call->function, frame->thread, frame->thread_ordinal,
				  .duration = call_latency(call) });
	if (finder->sampled <= SAMPLED_LIMIT)
		return;
	finder->lacks_samples = true;
	vec_each (ranking, &finder->rankings)
		vec_free(&ranking->sample);
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct slowest_calls *finder = (struct slowest_calls *)sink;
	finder->lacks_profile |= (call->flags & CALL_UNASSIGNED) > 0;
	if (!finder->lacks_profile)
		finder->profile.sink.end(&finder->profile.sink, call);
	struct slowest_calls_lane *lane = find_lane(finder, call->thread, call->stack);
	if (unlikely(!lane->open.count)) /* XRay's profiles have no times */
		return;
	struct slowest_calls_ranking *ranking = &finder->rankings.items[call->function];
	const struct slowest_calls_frame *frame = &lane->open.items[--lane->open.count];
	if (!(call->flags & CALL_OUTERMOST)) {
		ranking->nested_lane = lane;
		ranking->nested_ordinal = frame->ordinal;
		return;
	}
	if (unlikely(!call_has_latency(call)))
		return;
	if (unlikely(call_latency(call) >= ranking->threshold))
		rank_call(finder, lane, call);
	ranking->count++;
	uint64_t place = finder->lacks_samples ? SAMPLE_SIZE : sample_place(ranking->count);
	if (unlikely(place < SAMPLE_SIZE))
		sample_call(finder, place, frame, call);
}

static void add_spent(struct sink *sink, const struct spent_time *spent)
{
	struct sink *profile = &((struct slowest_calls *)sink)->profile.sink;
	profile->spent(profile, spent);
}

void slowest_calls_init(struct slowest_calls *finder, const struct reader *reader)
{
	*finder = (struct slowest_calls){
		.sink = { .begin = begin_call,
			  .started = start_call,
			  .end = end_call,
			  .spent = add_spent },
		.reader = reader,
	};
	profile_init(&finder->profile, NULL);
}

static int compare_places(const void *left, const void *right)
{
	const struct notable_call *a = left, *b = right;
	return a->lane != b->lane ? COMPARE(a->lane, b->lane) : COMPARE(a->ordinal, b->ordinal);
}

static int compare_slowness(const void *left, const void *right)
{
	const struct notable_call *a = left, *b = right;
	if (a->triggered != b->triggered)
		return COMPARE(b->triggered, a->triggered);
	if (a->excess != b->excess)
		return COMPARE(b->excess, a->excess);
	return a->duration != b->duration ? COMPARE(b->duration, a->duration)
					  : compare_places(a, b);
}

static bool encloses(const struct notable_call *outer, const struct notable_call *inner)
{
	return outer->lane == inner->lane && inner->ordinal < outer->ordinal + outer->calls;
}

/* One delay makes every call around it slow. Flags all but the outermost of them, which the page
 * lists alone. */
static void find_same_delays(notable_call_vec *notable_calls)
{
	VEC(const struct notable_call *) around = { 0 };
	vec_each (notable, notable_calls) {
		while (around.count && !encloses(*vec_last(&around), notable))
			around.count--;
		if (!notable->excess)
			continue;
		vec_each (outer, &around)
			notable->same_delay |= (*outer)->excess / 2 <= notable->excess &&
					       notable->excess / 2 <= (*outer)->excess;
		notable->same_delay &= !notable->triggered;
		if (!notable->same_delay)
			vec_push(&around, notable);
	}
	vec_free(&around);
}

static void share_detail(notable_call_vec *notable_calls, uint64_t budget)
{
	uint64_t left = budget, rank = 1;
	vec_each (notable, notable_calls) {
		uint64_t quota = LEAST_QUOTA + (notable->same_delay ? 0 : budget / SHARES / ++rank);
		/* Each of its callers needs a slice too, and splits a run in two. */
		uint64_t cost = MIN(notable->calls, quota) +
				(notable->same_delay ? 0 : 2 * (uint64_t)notable->depth);
		notable->resolution = NO_DETAIL;
		if (cost > left || notable->depth >= OVERVIEW_DEPTH_LIMIT)
			continue;
		left -= cost;
		notable->resolution = notable->calls <= quota ? 0 : notable->duration / quota;
	}
}

static void add_notable_calls(struct slowest_calls *finder, uint32_t function)
{
	const struct catalog *catalog = &finder->reader->catalog;
	struct slowest_calls_ranking *ranking = &finder->rankings.items[function];
	struct tally *tally = &finder->profile.tallies.items[function];
	uint64_t median = histogram_percentile(&tally->durations, 50);
	uint64_t noise = COARSE_STEPS * catalog_resolution(catalog, function);
	vec_each (call, &ranking->calls) {
		uint64_t latency = call->duration + call->missing;
		bool is_main_loop = tally->durations.count + tally->unfinished < FEW_CALLS &&
				    call->calls > call->lane->begun / 2 && !call->missing;
		bool is_slow = !call->recursive && !is_main_loop && latency > median + noise;
		bool triggered = catalog_is_trigger(catalog, function, latency);
		if (!triggered && call >= ranking->calls.items + NOTABLE_PER_FUNCTION)
			break;
		vec_push(&finder->notable_calls,
			 (struct notable_call){ .lane = call->lane->key,
						.ordinal = call->ordinal,
						.calls = call->calls,
						.start = call->start,
						.end = call->end,
						.duration = call->duration,
						.missing = call->missing,
						.excess = is_slow ? latency - median : 0,
						.thread_ordinal = call->thread_ordinal,
						.thread = call->thread,
						.function = function,
						.depth = call->depth,
						.triggered = triggered,
						.end_unseen = call->end_unseen });
	}
}

static void keep_slowest(notable_call_vec *notable_calls)
{
	vec_sort(notable_calls, compare_slowness);
	notable_calls->count = MIN(notable_calls->count, NOTABLE_LIMIT);
}

void notable_calls_sort(notable_call_vec *notable_calls)
{
	vec_sort(notable_calls, compare_places);
}

void slowest_calls_finish(struct slowest_calls *finder, uint64_t budget)
{
	notable_call_vec *notable_calls = &finder->notable_calls;
	profile_flush(&finder->profile);
	vec_extend(&finder->profile.tallies, finder->rankings.count);
	for (uint32_t function = 0; function < finder->rankings.count; function++) {
		add_notable_calls(finder, function);
		if (notable_calls->count / 2 > NOTABLE_LIMIT)
			keep_slowest(notable_calls);
	}
	keep_slowest(notable_calls);
	notable_calls_sort(notable_calls);
	find_same_delays(notable_calls);
	vec_sort(notable_calls, compare_slowness);
	share_detail(notable_calls, budget);
}

void slowest_calls_free(struct slowest_calls *finder)
{
	map_each (entry, &finder->lanes) {
		struct slowest_calls_lane *lane = map_entry_pointer(entry);
		vec_free(&lane->open);
		free(lane);
	}
	vec_each (ranking, &finder->rankings) {
		vec_free(&ranking->calls);
		vec_free(&ranking->sample);
	}
	vec_free(&finder->begun);
	vec_free(&finder->notable_calls);
	vec_free(&finder->rankings);
	map_free(&finder->lanes);
	profile_free(&finder->profile);
}
