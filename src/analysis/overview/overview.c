#include "analysis/overview/overview.h"

#include <math.h>

/* A slice stores its resolution as a level, which stands for 2^(level + detail_halvings -
 * LEVEL_OF_1_NS) ns. Level 0 thus keeps every call until the detail has been halved LEVEL_OF_1_NS
 * times. The last level is the resolution outside the notable calls. */
enum { LEVEL_OF_1_NS = 16, LEVEL_OVERVIEW = OVERVIEW_LEVELS - 1 };
enum { FIRST_RESOLUTION = 32, HEIGHT_LIMIT = UINT16_MAX - OVERVIEW_DEPTH_LIMIT };

#define RESOLUTION_LIMIT (UINT64_C(1) << 62)

static uint8_t level_of(uint64_t resolution)
{
	return resolution ? (uint8_t)MIN(LEVEL_OF_1_NS + ilogb((double)resolution), LEVEL_OVERVIEW)
			  : 0;
}

static void set_resolutions(struct overview *overview)
{
	for (int level = 0; level < LEVEL_OVERVIEW; level++) {
		double resolution = ldexp(1, level + overview->detail_halvings - LEVEL_OF_1_NS);
		overview->resolutions[level] = resolution < (double)overview->resolution
						       ? (uint64_t)resolution
						       : overview->resolution;
	}
	overview->resolutions[LEVEL_OVERVIEW] = overview->resolution;
}

/* Merges all slices at the current resolutions. Returns how many that remain are detail of notable
 * calls. */
static size_t merge_again(struct overview *overview)
{
	size_t fine = 0;
	overview->slice_count = 0;
	vec_each (lane, &overview->lanes) {
		slice_vec *slices = &(*lane)->slices;
		size_t count = 0;
		vec_each (slice, slices)
			count = slices_add(slices->items, count, *slice,
					   overview->resolutions[slice->level]);
		slices->count = count;
		if (slices->capacity > count + 1) {
			slices->capacity = count + 1;
			slices->items =
				xrealloc(slices->items, (count + 1) * sizeof *slices->items);
		}
		vec_each (slice, slices)
			fine += overview->resolutions[slice->level] < overview->resolution;
		overview->slice_count += count;
	}
	return fine;
}

__attribute__((noinline)) bool overview_coarsen(struct overview *overview)
{
	const size_t goal = overview->slice_count / 10 * 7;
	size_t fine = 0;
	while (overview->slice_count > goal && overview->resolution < RESOLUTION_LIMIT) {
		if (fine > goal / 5 * 3)
			overview->detail_halvings++;
		else
			overview->resolution = MAX(overview->resolution + overview->resolution / 2,
						   FIRST_RESOLUTION);
		set_resolutions(overview);
		fine = merge_again(overview);
	}
	/* Slices under open calls may not merge yet. Raise the limit, or each call would retry. */
	overview->slice_limit = MAX(overview->usual_slice_limit, overview->slice_count / 4 * 5);
	return overview->slice_count <= goal;
}

static __attribute__((noinline)) struct overview_lane *
switch_lane(struct overview *overview, uint32_t thread, uint32_t stack, enum lane_kind kind)
{
	uint64_t key = lane_key(*overview->first_thread, thread, stack, kind);
	struct overview_lane *lane = map_get_pointer(&overview->by_key, key);
	if (!lane) {
		struct notable_call *notable = map_get_pointer(&overview->first_notable, key);
		if (notable || kind != LANE_CALLS || overview->stacks_kept < OVERVIEW_STACK_LIMIT) {
			overview->stacks_kept += kind == LANE_CALLS;
			lane = xmalloc(sizeof *lane);
			*lane = (struct overview_lane){ .key = key,
							.kind = kind,
							.thread = *overview->first_thread + thread,
							.stack = stack,
							.notable = notable };
			vec_push(&overview->lanes, lane);
		} else {
			lane = &overview->left_out;
			overview->stacks_left_out++;
		}
		map_put(&overview->by_key, key, (uintptr_t)lane);
	}
	overview->recent_key = key;
	return overview->recent = lane == &overview->left_out ? NULL : lane;
}

/* NULL if the lane is left out. */
static ALWAYS_INLINE struct overview_lane *find_lane(struct overview *overview, uint32_t thread,
						     uint32_t stack, enum lane_kind kind)
{
	return likely(overview->recent_key ==
		      lane_key(*overview->first_thread, thread, stack, kind))
		       ? overview->recent
		       : switch_lane(overview, thread, stack, kind);
}

static struct notable_call *take_notable(struct overview *overview, struct overview_lane *lane)
{
	struct notable_call *notable = lane->notable;
	bool more = notable < vec_last(&overview->notable_calls) && notable[1].lane == lane->key;
	lane->notable = more ? notable + 1 : NULL;
	return notable;
}

static ALWAYS_INLINE uint8_t lane_level(const struct overview_lane *lane)
{
	return lane->open.count ? vec_last(&lane->open)->level : LEVEL_OVERVIEW;
}

static ALWAYS_INLINE void lane_begin(struct overview *overview, struct overview_lane *lane,
				     uint64_t time)
{
	struct lane_frame frame = { .start = MAX(time, lane->time), .level = lane_level(lane) };
	lane->time = frame.start;
	lane->begun++;
	if (unlikely(lane->notable && lane->notable->ordinal == lane->begun)) {
		frame.notable = take_notable(overview, lane);
		frame.level = MIN(frame.level, level_of(frame.notable->resolution));
	}
	vec_push(&lane->open, frame);
}

/* `slice` brings the end, the busy time, the function and flags; the open frame has the rest. */
static ALWAYS_INLINE void lane_end(struct overview *overview, struct overview_lane *lane,
				   struct slice slice)
{
	const struct lane_frame *frame = &lane->open.items[--lane->open.count];
	size_t depth = lane->open.count;
	if (unlikely(frame->notable)) {
		/* A trace that is still being written can differ from the first pass. */
		frame->notable->found = frame->notable->duration == slice.busy;
		frame->notable->function = slice.function;
	}
	slice.start = frame->start;
	slice.end = lane->time = MAX(slice.end, lane->time);
	slice.busy = MIN(slice.busy, slice.end - slice.start);
	slice.calls = 1;
	slice.value = frame->value;
	slice.flags |= frame->flags;
	slice.level = frame->level;
	slice.depth = (uint16_t)depth;
	if (unlikely(depth >= OVERVIEW_DEPTH_LIMIT - 1)) {
		if (depth >= OVERVIEW_DEPTH_LIMIT) {
			lane->too_deep_calls++;
			lane->too_deep_height = MAX(lane->too_deep_height,
						    (uint32_t)depth + 1 - OVERVIEW_DEPTH_LIMIT);
			return;
		}
		slice.calls += lane->too_deep_calls;
		slice.height = (uint16_t)MIN(lane->too_deep_height, HEIGHT_LIMIT);
		lane->too_deep_calls = lane->too_deep_height = 0;
	}
	slice_vec *slices = &lane->slices;
	if (unlikely(slices->count == slices->capacity))
		vec_reserve(slices, slices->count + 1);
	size_t count =
		slices_add(slices->items, slices->count, slice, overview->resolutions[slice.level]);
	overview->slice_count += count - slices->count;
	slices->count = count;
	if (unlikely(overview->slice_count > overview->slice_limit))
		overview_coarsen(overview);
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct overview *overview = (struct overview *)sink;
	struct sink *collector = &overview->collector.sink;
	uint32_t number = call_paths_begin(&overview->paths, parent, function);
	struct path_frame *frames = overview->paths.frames.items;
	frames[number].tag = collector->begin(collector, thread, frames[parent].tag, function);
	return number;
}

/* The collector's number for a call. */
static uint32_t collector_node(const struct overview *overview, uint32_t frame)
{
	return overview->paths.frames.items[frame].tag;
}

static void start_call(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
		       uint64_t time)
{
	struct overview *overview = (struct overview *)sink;
	struct overview_lane *lane = find_lane(overview, thread, stack, LANE_CALLS);
	overview->paths.frames.items[node].is_single = true;
	collector_start(&overview->collector, collector_node(overview, node), time);
	if (likely(lane))
		lane_begin(overview, lane, time);
}

static void keep_values(struct overview *overview, const struct overview_lane *lane,
			const struct call *call)
{
	const struct lane_frame *frame = vec_last(&lane->open);
	valued_calls_add(&overview->valued_calls,
			 (struct valued_call){ lane->key, frame->start, MAX(call->end, lane->time),
					       call_latency(call), call->function,
					       (uint32_t)lane->open.count - 1, frame->notable,
					       NULL },
			 call->values);
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct overview *overview = (struct overview *)sink;
	collector_end(&overview->collector, collector_node(overview, call->node), call);
	call_paths_end(&overview->paths, call);
	struct overview_lane *lane = find_lane(overview, call->thread, call->stack, LANE_CALLS);
	if (unlikely(!lane || !lane->open.count)) /* XRay's profiles have no times */
		return;
	if (unlikely(call->values))
		keep_values(overview, lane, call);
	unsigned flags = (call->flags & CALL_INHERITED ? SLICE_INHERITED : 0) |
			 (call->flags & CALL_CUT ? SLICE_CUT : 0) |
			 (call->flags & CALL_END_UNSEEN ? SLICE_END_UNSEEN : 0);
	lane_end(overview, lane,
		 (struct slice){ .end = call->end,
				 .busy = call->duration,
				 .function = call->function,
				 .flags = (uint8_t)flags });
}

static void set_value(struct overview_lane *lane, uint64_t value)
{
	vec_last(&lane->open)->value = value;
	vec_last(&lane->open)->flags = SLICE_VALUE;
}

/* Returns whether the collector has kept it. */
static bool collect_mark(struct overview *overview, struct mark mark)
{
	uint64_t kept = overview->collector.marks_kept;
	mark.node = collector_node(overview, mark.node);
	overview->collector.sink.mark(&overview->collector.sink, &mark);
	return overview->collector.marks_kept > kept;
}

static void add_spent(struct sink *sink, const struct spent_time *spent)
{
	struct overview *overview = (struct overview *)sink;
	struct spent_time copy = *spent;
	copy.node = collector_node(overview, spent->node);
	overview->collector.sink.spent(&overview->collector.sink, &copy);
}

/* Spans are calls in a lane of their own, and marks are calls that take no time. */
static void add_mark(struct sink *sink, const struct mark *mark)
{
	struct overview *overview = (struct overview *)sink;
	struct overview_lane *calls = find_lane(overview, mark->thread, mark->stack, LANE_CALLS);
	bool is_in_slow_call = collect_mark(overview, *mark);
	if (mark->kind == MARK_ARGUMENT) {
		if (calls && calls->open.count)
			set_value(calls, mark->value);
		return;
	}
	bool begins = mark->kind != MARK_SPAN_END, ends = mark->kind != MARK_SPAN_BEGIN;
	uint32_t name = ends ? legend_add(&overview->legend, mark, is_in_slow_call) : 0;
	if (!calls)
		return;
	struct overview_lane *lane =
		find_lane(overview, mark->thread, 0, begins && ends ? LANE_MARKS : LANE_SPANS);
	if (begins) {
		lane_begin(overview, lane, mark->time);
		if (mark->kind != MARK_CUSTOM)
			set_value(lane, mark->value);
	}
	if (!lane->open.count)
		return;
	vec_last(&lane->open)->level = MIN(lane_level(lane), lane_level(calls));
	if (ends)
		lane_end(overview, lane,
			 (struct slice){
				 .end = mark->time, .busy = mark->duration, .function = name });
}

void overview_init(struct overview *overview, struct slowest_calls *finder, const pick_vec *picks,
		   size_t slice_limit)
{
	*overview = (struct overview){
		.sink = { .begin = begin_call,
			  .started = start_call,
			  .end = end_call,
			  .mark = add_mark,
			  .spent = add_spent,
			  .wants_values = true },
		.first_thread = &finder->reader->thread_count,
		.notable_calls = finder->notable_calls,
		.profile = finder->profile,
		.recent_key = UINT64_MAX,
		.slice_limit = slice_limit,
		.usual_slice_limit = slice_limit,
	};
	profile_init(&finder->profile, NULL);
	finder->notable_calls = (notable_call_vec){ 0 };
	notable_calls_sort(&overview->notable_calls);
	uint64_t traced = 0;
	vec_each (tally, &overview->profile.tallies) {
		traced += tally->self;
		histogram_free(&tally->durations);
	}
	vec_free(&overview->profile.tallies); /* only the rows are still needed */
	call_paths_init(&overview->paths, OVERVIEW_DEPTH_LIMIT, traced);
	collector_init(&overview->collector, picks, false, overview->first_thread);
	vec_each (notable, &overview->notable_calls)
		if (notable == overview->notable_calls.items || notable[-1].lane != notable->lane)
			map_put(&overview->first_notable, notable->lane, (uintptr_t)notable);
}

void overview_free(struct overview *overview)
{
	vec_each (lane, &overview->lanes) {
		vec_free(&(*lane)->open);
		vec_free(&(*lane)->slices);
		free(*lane);
	}
	vec_free(&overview->lanes);
	vec_free(&overview->notable_calls);
	map_free(&overview->by_key);
	map_free(&overview->first_notable);
	valued_calls_free(&overview->valued_calls);
	legend_free(&overview->legend);
	profile_free(&overview->profile);
	call_paths_free(&overview->paths);
	collector_free(&overview->collector);
}
