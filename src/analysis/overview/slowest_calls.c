#include "analysis/overview/slowest_calls.h"

#include "analysis/overview/lane_key.h"
#include "analysis/overview/overview.h"

/* The Nth slowest call may keep budget / (SHARES * (N + 1)) slices, plus LEAST_QUOTA. */
enum { SHARES = 5, LEAST_QUOTA = 24 };

/* If a function has fewer calls than this, and one holds most of its thread's calls, that one is a
 * main loop and not an outlier. */
enum { FEW_CALLS = 8 };

struct slowest_calls_frame {
	uint64_t start, ordinal;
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
	uint64_t key = lane_key(*finder->first_thread, thread, stack, LANE_CALLS);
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
	struct slowest_calls_lane *lane = find_lane((struct slowest_calls *)sink, thread, stack);
	(void)node;
	vec_push(&lane->open, (struct slowest_calls_frame){ time, ++lane->begun });
}

static __attribute__((noinline)) void rank_call(struct slowest_calls_ranking *ranking,
						const struct slowest_calls_lane *lane,
						const struct call *call)
{
	const struct slowest_calls_frame *frame = &lane->open.items[lane->open.count];
	if (ranking->calls.count < NOTABLE_PER_FUNCTION)
		vec_extend(&ranking->calls, ranking->calls.count + 1);
	struct notable_call *place = vec_last(&ranking->calls);
	for (; place > ranking->calls.items &&
	       place[-1].duration + place[-1].missing < call_latency(call);
	     place--)
		*place = place[-1];
	*place = (struct notable_call){
		.lane = lane->key,
		.ordinal = frame->ordinal,
		.calls = lane->begun - frame->ordinal + 1,
		.start = frame->start,
		.end = MAX(call->end, frame->start),
		.duration = call->duration,
		.missing = call->missing,
		.function = call->function,
		.depth = (uint32_t)lane->open.count,
		.recursive = ranking->last_lane == lane && ranking->last_ordinal > frame->ordinal,
	};
	if (ranking->calls.count == NOTABLE_PER_FUNCTION)
		ranking->threshold = vec_last(&ranking->calls)->duration +
				     vec_last(&ranking->calls)->missing + 1;
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct slowest_calls *finder = (struct slowest_calls *)sink;
	finder->profile.sink.end(&finder->profile.sink, call);
	struct slowest_calls_lane *lane = find_lane(finder, call->thread, call->stack);
	if (unlikely(!lane->open.count)) /* XRay's profiles have no times */
		return;
	struct slowest_calls_ranking *ranking = &finder->rankings.items[call->function];
	lane->open.count--;
	if (unlikely(call_latency(call) >= ranking->threshold) && call_has_latency(call))
		rank_call(ranking, lane, call);
	ranking->last_lane = lane;
	ranking->last_ordinal = lane->open.items[lane->open.count].ordinal;
}

static void add_spent(struct sink *sink, const struct spent_time *spent)
{
	struct sink *profile = &((struct slowest_calls *)sink)->profile.sink;
	profile->spent(profile, spent);
}

void slowest_calls_init(struct slowest_calls *finder, const uint32_t *first_thread)
{
	*finder = (struct slowest_calls){
		.sink = { .begin = begin_call,
			  .started = start_call,
			  .end = end_call,
			  .spent = add_spent },
		.first_thread = first_thread,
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

void slowest_calls_finish(struct slowest_calls *finder, uint64_t budget, notable_call_vec *out)
{
	*out = (notable_call_vec){ 0 };
	profile_flush(&finder->profile);
	for (size_t function = 0; function < finder->profile.tallies.count; function++) {
		struct tally *tally = &finder->profile.tallies.items[function];
		uint64_t median = histogram_percentile(&tally->durations, 50);
		vec_each (call, &finder->rankings.items[function].calls) {
			const struct slowest_calls_lane *lane =
				map_get_pointer(&finder->lanes, call->lane);
			bool is_main_loop =
				tally->durations.count + tally->unfinished < FEW_CALLS &&
				call->calls > lane->begun / 2;
			uint64_t latency = call->duration + call->missing;
			if (!call->recursive && (!is_main_loop || call->missing) &&
			    latency > median)
				call->excess = latency - median;
			vec_push(out, *call);
		}
	}
	vec_sort(out, compare_places);
	find_same_delays(out);
	vec_sort(out, compare_slowness);
	out->count = MIN(out->count, NOTABLE_LIMIT);
	share_detail(out, budget);
	vec_sort(out, compare_places);
}

void slowest_calls_free(struct slowest_calls *finder)
{
	map_each (entry, &finder->lanes) {
		struct slowest_calls_lane *lane = map_entry_pointer(entry);
		vec_free(&lane->open);
		free(lane);
	}
	vec_each (ranking, &finder->rankings)
		vec_free(&ranking->calls);
	vec_free(&finder->rankings);
	map_free(&finder->lanes);
	profile_free(&finder->profile);
}
