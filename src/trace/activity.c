#include "trace/activity.h"

#include <stdio.h>

bool activity_add_chunk(struct trace_activity *activity, const struct chunk *chunk,
			const byte_vec *payload)
{
	struct cursor c = cursor_over(payload->items, payload->count);
	uint64_t flags = cursor_varint(&c);
	activity->samples_kernel = flags & ACTIVITY_SAMPLES_KERNEL;
	activity->presumes |= flags & ACTIVITY_PRESUMES;
	activity->sample_period = cursor_varint(&c);
	while (cursor_more(&c) && chunk->header.codec == CODEC_NONE) {
		uint64_t stream = cursor_varint(&c), from = cursor_varint(&c);
		uint64_t length = cursor_varint(&c), size = cursor_varint(&c);
		uint64_t offset = chunk->offset + sizeof chunk->header + c.pos;
		if (size > SEGMENT_SIZE_LIMIT || length > UINT64_MAX - from ||
		    !cursor_bytes(&c, size))
			return false;
		vec_push(&activity->segments,
			 ((struct activity_segment){ (uint32_t)stream, (uint32_t)size, offset, from,
						     from + length }));
	}
	return !c.overrun && c.pos == c.size;
}

bool activity_add_places(struct trace_activity *activity, struct catalog *catalog,
			 const byte_vec *payload)
{
	struct cursor c = cursor_over(payload->items, payload->count);
	place_table_ready(&catalog->places);
	while (cursor_more(&c)) {
		uint64_t number = cursor_varint(&c), flags = cursor_varint(&c);
		const char *object = cursor_string(&c), *function = cursor_string(&c);
		const char *inlined = cursor_string(&c);
		if (c.overrun || number > PLACE_LIMIT)
			return false;
		size_t before = catalog->places.size;
		vec_extend(&activity->places, (size_t)number + 1);
		activity->places.items[number] =
			place_table_add(&catalog->places, flags, object, function, inlined) + 1;
		activity->names_size += catalog->places.size - before;
	}
	return true;
}

static int compare_segments(const void *left, const void *right)
{
	const struct activity_segment *a = left, *b = right;
	if (a->stream != b->stream)
		return COMPARE(a->stream, b->stream);
	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->offset, b->offset);
}

void activity_finish(struct trace_activity *activity, struct trace *trace)
{
	if (!activity->segments.count)
		return;
	vec_sort(&activity->segments, compare_segments);
	vec_each (thread, &trace->threads)
		map_put(&activity->threads, thread->stream,
			(uint64_t)(thread - trace->threads.items) + 1);
	place_table_ready(&trace->catalog->places);
	trace->activity = activity;
}

void activity_release(struct trace_activity *activity)
{
	vec_free(&activity->segments);
	vec_free(&activity->places);
	map_free(&activity->threads);
}

/* The first segment of a later stream, or of this one that begins after `time`. */
static const struct activity_segment *segment_after(const struct trace_activity *activity,
						    uint32_t stream, uint64_t time)
{
	const struct activity_segment *low = activity->segments.items,
				      *high = low + activity->segments.count;
	while (low < high) {
		const struct activity_segment *middle = low + (high - low) / 2;
		if (middle->stream != stream ? middle->stream < stream
					     : clock_time(activity->clock, middle->from) <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void activity_open(const struct trace *trace, uint32_t thread, uint64_t time,
		   struct activity_cursor *out)
{
	const struct trace_activity *activity = trace->activity;
	*out = (struct activity_cursor){ .trace = trace };
	if (activity) {
		uint32_t stream = trace->threads.items[thread].stream;
		out->next = segment_after(activity, stream, time);
		out->last = segment_after(activity, stream, UINT64_MAX);
		if (out->next > activity->segments.items && out->next[-1].stream == stream)
			out->next--;
	}
	do
		activity_next(out);
	while (out->stretch.end <= time && out->stretch.end != UINT64_MAX);
}

static void read_wait(struct activity_cursor *cursor)
{
	struct cursor *c = &cursor->rest;
	if (!cursor->wait)
		cursor->wait = xmalloc(sizeof *cursor->wait);
	struct wait *wait = cursor->wait;
	uint64_t kind = cursor_varint(c);
	wait->kind = kind < WAIT_KINDS ? (enum wait_kind)kind : WAIT_SYSCALL;
	wait->holder_tid = (uint32_t)cursor_varint(c);
	wait->holder = (uint32_t)map_get(&cursor->trace->activity->threads, cursor_varint(c)) - 1;
	if (wait->holder != NO_HOLDER)
		wait->holder_tid = cursor->trace->threads.items[wait->holder].tid;
	snprintf(wait->syscall, sizeof wait->syscall, "%s", cursor_string(c));
	snprintf(wait->file, sizeof wait->file, "%s", cursor_string(c));
	cursor->stretch.wait = wait;
}

static uint32_t read_place(struct activity_cursor *cursor)
{
	const struct trace_activity *activity = cursor->trace->activity;
	uint64_t number = cursor_varint(&cursor->rest);
	uint32_t known = number < activity->places.count ? activity->places.items[number] : 0;
	return known ? known - 1 : UNNAMED_PLACE;
}

static void read_stretch(struct activity_cursor *cursor)
{
	static const enum run_state states[1 << STRETCH_KIND_BITS] = {
		[STRETCH_UNKNOWN] = STATE_UNKNOWN, [STRETCH_RUNNING] = STATE_RUNNING,
		[STRETCH_BLOCKED] = STATE_BLOCKED, [STRETCH_PREEMPTED] = STATE_PREEMPTED,
		[STRETCH_SAMPLED] = STATE_RUNNING, [STRETCH_WAIT] = STATE_BLOCKED,
		[STRETCH_ENDED] = STATE_BLOCKED,   [STRETCH_ENDED + 1] = STATE_UNKNOWN,
	};
	struct stretch *stretch = &cursor->stretch;
	uint64_t head = cursor_varint(&cursor->rest);
	enum stretch_kind kind = head & ((1 << STRETCH_KIND_BITS) - 1);
	cursor->ticks += head >> STRETCH_KIND_BITS;
	cursor->ended = kind == STRETCH_ENDED;
	stretch->end =
		MAX(stretch->start, clock_time(cursor->trace->activity->clock, cursor->ticks));
	stretch->state = states[kind];
	if (kind == STRETCH_SAMPLED)
		stretch->place = read_place(cursor);
	else if (kind == STRETCH_WAIT)
		read_wait(cursor);
}

/* The time up to it is the current stretch. */
static void open_segment(struct activity_cursor *cursor)
{
	const struct trace_activity *activity = cursor->trace->activity;
	const struct activity_segment *segment = cursor->next++;
	vec_reserve(&cursor->bytes, segment->size);
	bool read = file_read(activity->file, segment->offset, segment->size, cursor->bytes.items);
	cursor->rest = cursor_over(cursor->bytes.items, read ? segment->size : 0);
	cursor->ticks = segment->from;
	cursor->stretch.end =
		MAX(cursor->stretch.start, clock_time(activity->clock, segment->from));
}

/* A thread's open calls last until its process is seen to end. That time was spent on no CPU. */
void activity_next(struct activity_cursor *cursor)
{
	struct stretch *stretch = &cursor->stretch;
	do {
		*stretch = (struct stretch){ stretch->end, UINT64_MAX,
					     cursor->ended ? STATE_BLOCKED : STATE_UNKNOWN,
					     .place = NO_PLACE };
		if (cursor_more(&cursor->rest))
			read_stretch(cursor);
		else if (cursor->next < cursor->last)
			open_segment(cursor);
		else
			return;
	} while (stretch->start == stretch->end && stretch->place == NO_PLACE);
}

void activity_close(struct activity_cursor *cursor)
{
	vec_free(&cursor->bytes);
	free(cursor->wait);
	cursor->wait = NULL;
}
