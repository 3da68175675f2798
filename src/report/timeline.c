#include "report/timeline.h"

#include <math.h>

/* A level's grain is 2 to the power of (level + halvings - LEVEL_OF_1_NS). So level 0 keeps every
 * call unless the detail has been halved that often. */
enum { LEVEL_OF_1_NS = 16, LEVEL_OVERVIEW = TIMELINE_LEVELS - 1 };
enum { FIRST_GRAIN = 32, HEIGHT_LIMIT = UINT16_MAX - TIMELINE_DEPTH_LIMIT };

#define GRAIN_LIMIT (UINT64_C(1) << 62)

static uint8_t level_of(uint64_t grain)
{
	return grain ? (uint8_t)MIN(LEVEL_OF_1_NS + ilogb((double)grain), LEVEL_OVERVIEW) : 0;
}

static void set_grains(struct timeline *timeline)
{
	for (int level = 0; level < LEVEL_OVERVIEW; level++) {
		double grain = ldexp(1, level + timeline->detail_halvings - LEVEL_OF_1_NS);
		timeline->grains[level] =
			grain < (double)timeline->grain ? (uint64_t)grain : timeline->grain;
	}
	timeline->grains[LEVEL_OVERVIEW] = timeline->grain;
}

/* Returns how many of the slices that remain are finer than the overview. */
static size_t merge_again(struct timeline *timeline)
{
	size_t fine = 0;
	timeline->slice_count = 0;
	vec_each (lane, &timeline->lanes) {
		slice_vec *slices = &(*lane)->slices;
		size_t count = 0;
		vec_each (slice, slices)
			count = slices_add(slices->items, count, *slice,
					   timeline->grains[slice->level]);
		slices->count = count;
		if (slices->capacity > count + 1) {
			slices->capacity = count + 1;
			slices->items =
				xrealloc(slices->items, (count + 1) * sizeof *slices->items);
		}
		vec_each (slice, slices)
			fine += timeline->grains[slice->level] < timeline->grain;
		timeline->slice_count += count;
	}
	return fine;
}

__attribute__((noinline)) bool timeline_coarsen(struct timeline *timeline)
{
	const size_t goal = timeline->slice_count / 10 * 7;
	size_t fine = 0;
	while (timeline->slice_count > goal && timeline->grain < GRAIN_LIMIT) {
		if (fine > goal / 5 * 3)
			timeline->detail_halvings++;
		else
			timeline->grain = MAX(timeline->grain + timeline->grain / 2, FIRST_GRAIN);
		set_grains(timeline);
		fine = merge_again(timeline);
	}
	/* Runs between open calls cannot be merged yet; do not try again at each call. */
	timeline->slice_limit = MAX(TIMELINE_SLICE_LIMIT, timeline->slice_count / 4 * 5);
	return timeline->slice_count <= goal;
}

static __attribute__((noinline)) struct lane *
switch_lane(struct timeline *timeline, uint32_t thread, uint32_t stack, enum lane_kind kind)
{
	uint64_t key = lane_key(*timeline->first_thread, thread, stack, kind);
	struct lane *lane = map_get_pointer(&timeline->by_key, key);
	if (!lane) {
		struct landmark *landmark = map_get_pointer(&timeline->first_landmarks, key);
		if (landmark || kind != LANE_CALLS ||
		    timeline->stacks_kept < TIMELINE_STACK_LIMIT) {
			timeline->stacks_kept += kind == LANE_CALLS;
			lane = xmalloc(sizeof *lane);
			*lane = (struct lane){ .key = key,
					       .kind = kind,
					       .thread = *timeline->first_thread + thread,
					       .stack = stack,
					       .landmark = landmark };
			vec_push(&timeline->lanes, lane);
		} else {
			lane = &timeline->left_out;
			timeline->stacks_left_out++;
		}
		map_put(&timeline->by_key, key, (uintptr_t)lane);
	}
	timeline->recent_key = key;
	return timeline->recent = lane == &timeline->left_out ? NULL : lane;
}

/* NULL if the lane is left out. */
static ALWAYS_INLINE struct lane *find_lane(struct timeline *timeline, uint32_t thread,
					    uint32_t stack, enum lane_kind kind)
{
	return likely(timeline->recent_key ==
		      lane_key(*timeline->first_thread, thread, stack, kind))
		       ? timeline->recent
		       : switch_lane(timeline, thread, stack, kind);
}

static struct landmark *take_landmark(struct timeline *timeline, struct lane *lane)
{
	struct landmark *landmark = lane->landmark;
	bool more = landmark < vec_last(&timeline->landmarks) && landmark[1].lane == lane->key;
	lane->landmark = more ? landmark + 1 : NULL;
	return landmark;
}

static ALWAYS_INLINE uint8_t lane_level(const struct lane *lane)
{
	return lane->open.count ? vec_last(&lane->open)->level : LEVEL_OVERVIEW;
}

static ALWAYS_INLINE void lane_begin(struct timeline *timeline, struct lane *lane, uint64_t time)
{
	struct lane_frame frame = { .start = MAX(time, lane->time), .level = lane_level(lane) };
	lane->time = frame.start;
	lane->begun++;
	if (unlikely(lane->landmark && lane->landmark->ordinal == lane->begun)) {
		frame.landmark = take_landmark(timeline, lane);
		frame.level = MIN(frame.level, level_of(frame.landmark->grain));
	}
	if (unlikely(lane->open.count == lane->open.capacity))
		vec_reserve(&lane->open, lane->open.count + 1);
	lane->open.items[lane->open.count++] = frame;
}

/* `slice` brings the end, the busy time, the function and flags; the open frame has the rest. */
static ALWAYS_INLINE void lane_end(struct timeline *timeline, struct lane *lane, struct slice slice)
{
	const struct lane_frame *frame = &lane->open.items[--lane->open.count];
	size_t depth = lane->open.count;
	if (unlikely(frame->landmark)) {
		/* A trace that is still being written can differ from what the scout saw. */
		frame->landmark->found = frame->landmark->duration == slice.busy;
		frame->landmark->function = slice.function;
	}
	slice.start = frame->start;
	slice.end = lane->time = MAX(slice.end, lane->time);
	slice.busy = MIN(slice.busy, slice.end - slice.start);
	slice.calls = 1;
	slice.value = frame->value;
	slice.flags |= frame->flags;
	slice.level = frame->level;
	slice.depth = (uint16_t)depth;
	if (unlikely(depth >= TIMELINE_DEPTH_LIMIT - 1)) {
		if (depth >= TIMELINE_DEPTH_LIMIT) {
			lane->buried_calls++;
			lane->buried_height = MAX(lane->buried_height,
						  (uint32_t)depth + 1 - TIMELINE_DEPTH_LIMIT);
			return;
		}
		slice.calls += lane->buried_calls;
		slice.height = (uint16_t)MIN(lane->buried_height, HEIGHT_LIMIT);
		lane->buried_calls = lane->buried_height = 0;
	}
	slice_vec *slices = &lane->slices;
	if (unlikely(slices->count == slices->capacity))
		vec_reserve(slices, slices->count + 1);
	size_t count =
		slices_add(slices->items, slices->count, slice, timeline->grains[slice.level]);
	timeline->slice_count += count - slices->count;
	slices->count = count;
	if (unlikely(timeline->slice_count > timeline->slice_limit))
		timeline_coarsen(timeline);
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct sink *tree = &((struct timeline *)sink)->tree.sink;
	return tree->begin(tree, thread, parent, function);
}

static void start_call(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		       uint64_t time)
{
	struct timeline *timeline = (struct timeline *)sink;
	struct lane *lane = find_lane(timeline, thread, stack, LANE_CALLS);
	(void)node;
	if (likely(lane))
		lane_begin(timeline, lane, time);
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct timeline *timeline = (struct timeline *)sink;
	timeline->profile.sink.end(&timeline->profile.sink, call);
	timeline->tree.sink.end(&timeline->tree.sink, call);
	struct lane *lane = find_lane(timeline, call->thread, call->stack, LANE_CALLS);
	if (unlikely(!lane || !lane->open.count)) /* a profile's calls have no times */
		return;
	unsigned flags = (call->flags & CALL_INHERITED ? SLICE_INHERITED : 0) |
			 (call->flags & CALL_CUT ? SLICE_CUT : 0) |
			 (call->flags & CALL_END_UNSEEN ? SLICE_END_UNSEEN : 0);
	lane_end(timeline, lane,
		 (struct slice){ .end = call->end,
				 .busy = call->duration,
				 .function = call->function,
				 .flags = (uint8_t)flags });
}

static void set_value(struct lane *lane, uint64_t value)
{
	vec_last(&lane->open)->value = value;
	vec_last(&lane->open)->flags = SLICE_VALUE;
}

/* Spans are calls in a lane of their own, and marks are calls that take no time. */
static void add_mark(struct sink *sink, const struct mark *mark)
{
	struct timeline *timeline = (struct timeline *)sink;
	struct lane *calls = find_lane(timeline, mark->thread, mark->stack, LANE_CALLS);
	if (mark->kind == MARK_ARGUMENT) {
		if (calls && calls->open.count)
			set_value(calls, mark->value);
		return;
	}
	bool begins = mark->kind != MARK_SPAN_END, ends = mark->kind != MARK_SPAN_BEGIN;
	uint32_t name = ends ? legend_add(&timeline->legend, mark) : 0;
	if (!calls)
		return;
	struct lane *lane =
		find_lane(timeline, mark->thread, 0, begins && ends ? LANE_MARKS : LANE_SPANS);
	if (begins) {
		lane_begin(timeline, lane, mark->time);
		if (mark->kind != MARK_CUSTOM)
			set_value(lane, mark->value);
	}
	if (!lane->open.count)
		return;
	vec_last(&lane->open)->level = MIN(lane_level(lane), lane_level(calls));
	if (ends)
		lane_end(timeline, lane,
			 (struct slice){
				 .end = mark->time, .busy = mark->duration, .function = name });
}

void timeline_init(struct timeline *timeline, const uint32_t *first_thread, landmark_vec landmarks)
{
	*timeline = (struct timeline){
		.sink = { .begin = begin_call,
			  .started = start_call,
			  .end = end_call,
			  .mark = add_mark },
		.first_thread = first_thread,
		.landmarks = landmarks,
		.recent_key = UINT64_MAX,
		.slice_limit = TIMELINE_SLICE_LIMIT,
	};
	profile_init(&timeline->profile, NULL);
	tree_init(&timeline->tree, TIMELINE_DEPTH_LIMIT);
	vec_each (landmark, &timeline->landmarks)
		if (landmark == landmarks.items || landmark[-1].lane != landmark->lane)
			map_put(&timeline->first_landmarks, landmark->lane, (uintptr_t)landmark);
}

void timeline_free(struct timeline *timeline)
{
	vec_each (lane, &timeline->lanes) {
		vec_free(&(*lane)->open);
		vec_free(&(*lane)->slices);
		free(*lane);
	}
	vec_free(&timeline->lanes);
	vec_free(&timeline->landmarks);
	map_free(&timeline->by_key);
	map_free(&timeline->first_landmarks);
	legend_free(&timeline->legend);
	tree_free(&timeline->tree);
	profile_free(&timeline->profile);
}
