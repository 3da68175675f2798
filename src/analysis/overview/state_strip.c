#include "analysis/overview/state_strip.h"

#include <xxhash.h>

enum { FIRST_RESOLUTION_NS = 1000, WAIT_LIMIT = 10000 };

static uint64_t length_of(const struct strip_segment *segment)
{
	return state_times_sum(&segment->times);
}

static bool only_runs(const struct strip_segment *segment)
{
	return segment->times.ns[STATE_RUNNING] == length_of(segment);
}

static bool absorb(struct strip_segment *last, const struct strip_segment *next,
		   uint64_t resolution)
{
	if (!(only_runs(last) && only_runs(next)) &&
	    MAX(length_of(last), length_of(next)) >= resolution)
		return false;
	state_times_merge(&last->times, &next->times);
	last->wait = 0;
	return true;
}

static void coarsen(struct state_strips *strips)
{
	strips->resolution = MAX(2 * strips->resolution, FIRST_RESOLUTION_NS);
	strips->segment_count = 0;
	vec_each (strip, &strips->all) {
		size_t kept = 0;
		vec_each (segment, &strip->segments)
			if (!kept ||
			    !absorb(&strip->segments.items[kept - 1], segment, strips->resolution))
				strip->segments.items[kept++] = *segment;
		strip->segments.count = kept;
		strips->segment_count += kept - MIN(kept, 1);
	}
}

static uint32_t wait_number(struct state_strips *strips, const struct wait *wait)
{
	char *what = wait_describe(wait), *text = what;
	if (wait->holder_tid) {
		text = xasprintf("%s, held up by thread %u", what, wait->holder_tid);
		free(what);
	}
	uint64_t key = XXH3_64bits(text, strlen(text));
	uint64_t number = strips->waits.count < WAIT_LIMIT ? map_intern(&strips->wait_numbers, key)
							   : map_get(&strips->wait_numbers, key);
	if (number > strips->waits.count)
		vec_push(&strips->waits, text);
	else
		free(text);
	return (uint32_t)number;
}

static void add_stretch(struct state_strips *strips, const struct stretch *stretch,
			struct time_window window)
{
	struct state_strip *strip = vec_last(&strips->all);
	struct strip_segment segment = { 0 };
	segment.times.ns[stretch->state] =
		MIN(stretch->end, window.to) - MAX(stretch->start, window.from);
	if (strip->segments.count &&
	    absorb(vec_last(&strip->segments), &segment, strips->resolution))
		return;
	segment.wait = stretch->wait ? wait_number(strips, stretch->wait) : 0;
	strips->segment_count += strip->segments.count > 0;
	vec_push(&strip->segments, segment);
	while (strips->segment_count > STRIP_SEGMENT_LIMIT && strips->resolution < UINT64_MAX / 2)
		coarsen(strips);
}

void state_strips_add(struct state_strips *strips, const struct reader *reader, uint32_t thread,
		      struct time_window window)
{
	struct thread_origin origin = reader_thread(reader, thread);
	struct activity_cursor cursor;
	if (!origin.trace->activity || window.from >= window.to)
		return;
	vec_push(&strips->all, ((struct state_strip){ thread, .start = window.from }));
	activity_open(origin.trace, (uint32_t)(origin.thread - origin.trace->threads.items),
		      window.from, &cursor);
	for (; cursor.stretch.start < window.to; activity_next(&cursor))
		add_stretch(strips, &cursor.stretch, window);
	activity_close(&cursor);
}

void state_strips_free(struct state_strips *strips)
{
	vec_each (strip, &strips->all)
		vec_free(&strip->segments);
	vec_free(&strips->all);
	strings_free(&strips->waits);
	map_free(&strips->wait_numbers);
}
