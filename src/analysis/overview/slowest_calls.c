#include "analysis/overview/slowest_calls.h"

#include "analysis/overview/lane_key.h"
#include "analysis/overview/overview.h"

/* The Nth slowest gets the budget divided by SHARES * (N + 1), and at least LEAST_QUOTA. */
enum { SHARES = 5, LEAST_QUOTA = 24 };

/* One of so few calls that holds most of its thread's work is a main loop, not an outlier. */
enum { FEW_CALLS = 8 };

struct slowest_calls_frame {
	uint64_t start, ordinal;
};

struct slowest_calls_lane {
	uint64_t key, begun;
	VEC(struct slowest_calls_frame) open;
};

struct slowest_calls_ranking {
	uint64_t bar; /* the least duration that gets in */
	/* The function's call that ended last. */
	const struct slowest_calls_lane *last_lane;
	uint64_t last_ordinal;
	notable_call_vec calls;
};

static __attribute__((noinline)) struct slowest_calls_lane *switch_lane(struct slowest_calls *scout,
									uint64_t key)
{
	scout->recent = map_get_pointer(&scout->lanes, key);
	if (!scout->recent) {
		scout->recent = xcalloc(1, sizeof *scout->recent);
		scout->recent->key = key;
		map_put(&scout->lanes, key, (uintptr_t)scout->recent);
	}
	return scout->recent;
}

static ALWAYS_INLINE struct slowest_calls_lane *find_lane(struct slowest_calls *scout,
							  uint32_t thread, uint32_t stack)
{
	uint64_t key = lane_key(*scout->first_thread, thread, stack, LANE_CALLS);
	return likely(scout->recent && scout->recent->key == key) ? scout->recent
								  : switch_lane(scout, key);
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct slowest_calls *scout = (struct slowest_calls *)sink;
	(void)thread, (void)parent;
	if (unlikely(function >= scout->ranking_count)) {
		size_t count = 2 * (size_t)function + 1;
		scout->rankings = xrealloc(scout->rankings, count * sizeof *scout->rankings);
		memset(scout->rankings + scout->ranking_count, 0,
		       (count - scout->ranking_count) * sizeof *scout->rankings);
		scout->ranking_count = count;
	}
	return 0;
}

static void start_call(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		       uint64_t time)
{
	struct slowest_calls_lane *lane = find_lane((struct slowest_calls *)sink, thread, stack);
	(void)node;
	if (unlikely(lane->open.count == lane->open.capacity))
		vec_reserve(&lane->open, lane->open.count + 1);
	lane->open.items[lane->open.count++] = (struct slowest_calls_frame){ time, ++lane->begun };
}

static __attribute__((noinline)) void rank_call(struct slowest_calls_ranking *ranking,
						const struct slowest_calls_lane *lane,
						const struct call *call)
{
	const struct slowest_calls_frame *frame = &lane->open.items[lane->open.count];
	if (ranking->calls.count < LANDMARKS_PER_FUNCTION)
		vec_extend(&ranking->calls, ranking->calls.count + 1);
	struct notable_call *place = vec_last(&ranking->calls);
	for (; place > ranking->calls.items && place[-1].duration < call->duration; place--)
		*place = place[-1];
	*place = (struct notable_call){
		.lane = lane->key,
		.ordinal = frame->ordinal,
		.calls = lane->begun - frame->ordinal + 1,
		.start = frame->start,
		.end = MAX(call->end, frame->start),
		.duration = call->duration,
		.function = call->function,
		.depth = (uint32_t)lane->open.count,
		.recursive = ranking->last_lane == lane && ranking->last_ordinal > frame->ordinal,
	};
	if (ranking->calls.count == LANDMARKS_PER_FUNCTION)
		ranking->bar = vec_last(&ranking->calls)->duration + 1;
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct slowest_calls *scout = (struct slowest_calls *)sink;
	struct slowest_calls_lane *lane = find_lane(scout, call->thread, call->stack);
	if (unlikely(!lane->open.count)) /* a profile's calls have no times */
		return;
	struct slowest_calls_ranking *ranking = &scout->rankings[call->function];
	lane->open.count--;
	if (unlikely(call->duration >= ranking->bar) && call_is_whole(call))
		rank_call(ranking, lane, call);
	ranking->last_lane = lane;
	ranking->last_ordinal = lane->open.items[lane->open.count].ordinal;
	scout->profile.sink.end(&scout->profile.sink, call);
}

void slowest_calls_init(struct slowest_calls *scout, const uint32_t *first_thread)
{
	*scout = (struct slowest_calls){
		.sink = { .begin = begin_call, .started = start_call, .end = end_call },
		.first_thread = first_thread,
	};
	profile_init(&scout->profile, NULL);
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

/* One delay makes every call around it slow. The outermost of them stands for the others. */
static void find_echoes(notable_call_vec *notable_calls)
{
	VEC(const struct notable_call *) around = { 0 };
	vec_each (landmark, notable_calls) {
		while (around.count && !encloses(*vec_last(&around), landmark))
			around.count--;
		if (!landmark->excess)
			continue;
		vec_each (outer, &around)
			landmark->echo |= (*outer)->excess / 2 <= landmark->excess &&
					  landmark->excess / 2 <= (*outer)->excess;
		if (!landmark->echo)
			vec_push(&around, landmark);
	}
	vec_free(&around);
}

static void share_detail(notable_call_vec *notable_calls, uint64_t budget)
{
	uint64_t left = budget, rank = 1;
	vec_each (landmark, notable_calls) {
		uint64_t quota = LEAST_QUOTA + (landmark->echo ? 0 : budget / SHARES / ++rank);
		/* Each caller needs a slice too, and splits a run in two. */
		uint64_t cost = MIN(landmark->calls, quota) +
				(landmark->echo ? 0 : 2 * (uint64_t)landmark->depth);
		landmark->grain = NO_DETAIL;
		if (cost > left || landmark->depth >= OVERVIEW_DEPTH_LIMIT)
			continue;
		left -= cost;
		landmark->grain = landmark->calls <= quota ? 0 : landmark->duration / quota;
	}
}

void slowest_calls_finish(struct slowest_calls *scout, uint64_t budget, notable_call_vec *out)
{
	*out = (notable_call_vec){ 0 };
	profile_finish(&scout->profile);
	vec_each (row, &scout->profile.rows) {
		uint64_t median = row->measures[MEASURE_P50];
		vec_each (call, &scout->rankings[row->function].calls) {
			const struct slowest_calls_lane *lane =
				map_get_pointer(&scout->lanes, call->lane);
			bool is_the_run = row->measures[MEASURE_CALLS] < FEW_CALLS &&
					  call->calls > lane->begun / 2;
			if (!call->recursive && !is_the_run && call->duration > median)
				call->excess = call->duration - median;
			vec_push(out, *call);
		}
	}
	vec_sort(out, compare_places);
	find_echoes(out);
	vec_sort(out, compare_slowness);
	out->count = MIN(out->count, LANDMARK_LIMIT);
	share_detail(out, budget);
	vec_sort(out, compare_places);
}

void slowest_calls_free(struct slowest_calls *scout)
{
	for (size_t i = 0; i < scout->lanes.capacity; i++) {
		struct slowest_calls_lane *lane = (void *)(uintptr_t)scout->lanes.entries[i].value;
		if (lane)
			vec_free(&lane->open);
		free(lane);
	}
	for (size_t i = 0; i < scout->ranking_count; i++)
		vec_free(&scout->rankings[i].calls);
	free(scout->rankings);
	map_free(&scout->lanes);
	profile_free(&scout->profile);
}
