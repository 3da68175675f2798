#include "record/activity/log.h"

enum { CHUNK_TARGET = 1 << 20 };
/* The most that one stretch adds to a segment, with the gap before it. */
enum { STRETCH_SIZE_LIMIT = 6 * VARINT_MAX_SIZE + 2 * WAIT_TEXT_LIMIT };
/* A thread can switch without having events. Its stretches get as much room as its ring has, and at
 * least this many are kept. */
enum { FEWEST_KEPT = 4096 };

struct stream_log {
	watched_stretch_vec stretches;
	VEC(struct time_window) needed; /* in ticks, while trimming */
};

void log_take(struct activity_log *log, const struct watched_threads *threads,
	      struct watched_thread *thread, size_t count)
{
	watched_stretch_vec *settled = &thread->settled;
	struct stream_log *stream = map_get_pointer(&log->streams, thread->stream);
	if (!count)
		return;
	if (!stream)
		map_put(&log->streams, thread->stream,
			(uintptr_t)(stream = xcalloc(1, sizeof *stream)));
	for (size_t i = 0; i < count; i++) {
		struct watched_stretch *stretch = &settled->items[i];
		const struct watched_thread *holder =
			stretch->kind == STRETCH_WAIT ? threads_find(threads, stretch->wait->holder)
						      : NULL;
		if (holder)
			stretch->wait->holder_stream = holder->stream;
		vec_push(&stream->stretches, *stretch);
		stretch->kind = STRETCH_UNKNOWN; /* it no longer owns anything */
	}
	stretches_drop(settled, count);
	if (!settled->count)
		vec_free(settled);
}

static void note_windows(struct activity_log *log, const window_vec *windows)
{
	vec_each (window, windows) {
		vec_each (thread, &window->threads) {
			struct stream_log *stream =
				map_get_pointer(&log->streams, thread->owner.stream);
			struct time_window span = { thread->ticks, window->cause.event.ticks };
			if (thread->segments.count) {
				struct slot_run last =
					segment_run(*vec_last(&thread->segments), &thread->owner);
				span.to = MAX(span.to, run_last_ticks(&last));
			}
			if (stream)
				vec_push(&stream->needed, span);
		}
	}
}

/* Where the stream's ring begins. */
static uint64_t ring_start(const struct flight *flight, uint32_t number, uint64_t recent)
{
	const struct recorded_stream *stream = map_get_pointer(flight->streams, number);
	if (!stream)
		return recent;
	const struct ring *ring = &stream->ring;
	return ring->first < ring->segments.count ? ring->segments.items[ring->first]->ticks : 0;
}

static int compare_windows(const void *left, const void *right)
{
	return COMPARE(((const struct time_window *)left)->from,
		       ((const struct time_window *)right)->from);
}

static void trim_stream(struct stream_log *stream, uint64_t from, size_t limit)
{
	watched_stretch_vec *all = &stream->stretches;
	size_t kept = 0, next = 0;
	uint64_t needed_until = 0;
	vec_sort(&stream->needed, compare_windows);
	for (size_t i = 0; i < all->count; i++) {
		struct watched_stretch *stretch = &all->items[i];
		for (;
		     next < stream->needed.count && stream->needed.items[next].from <= stretch->end;
		     next++)
			needed_until = MAX(needed_until, stream->needed.items[next].to);
		if ((stretch->end >= from && all->count - i <= limit) ||
		    stretch->start < needed_until)
			all->items[kept++] = *stretch;
		else
			stretch_release(stretch);
	}
	all->count = kept;
	vec_free(&stream->needed);
}

static void stream_log_free(struct stream_log *stream)
{
	stretches_free(&stream->stretches);
	free(stream);
}

void log_trim(struct activity_log *log, const struct flight *flight, uint64_t recent)
{
	size_t limit = MAX(flight->ring_size / sizeof(struct watched_stretch), FEWEST_KEPT);
	struct map left = { 0 };
	note_windows(log, &flight->queued);
	vec_each (kept, &flight->kept)
		note_windows(log, &kept->windows);
	map_each (entry, &log->streams) {
		struct stream_log *stream = map_entry_pointer(entry);
		trim_stream(stream, ring_start(flight, (uint32_t)entry->key, recent), limit);
		if (stream->stretches.count)
			map_put(&left, entry->key, entry->value);
		else
			stream_log_free(stream);
	}
	map_free(&log->streams);
	log->streams = left;
}

static void append_length(byte_vec *out, enum stretch_kind kind, uint64_t length)
{
	bytes_append_varint(out, length << STRETCH_KIND_BITS | kind);
}

static void append_stretch(struct activity_log *log, const struct watched_stretch *stretch,
			   byte_vec *out)
{
	append_length(out, stretch->kind, stretch->end - stretch->start);
	if (stretch->kind == STRETCH_SAMPLED)
		bytes_append_varint(out, places_number(&log->places, stretch));
	if (stretch->kind != STRETCH_WAIT)
		return;
	const struct wait_detail *wait = stretch->wait;
	const char *syscall = wait->syscall ? wait->syscall : "";
	bytes_append_varint(out, wait->kind);
	bytes_append_varint(out, wait->holder);
	bytes_append_varint(out, wait->holder_stream);
	bytes_append(out, syscall, strlen(syscall) + 1);
	bytes_append(out, wait->file, strlen(wait->file) + 1);
}

struct activity_chunk {
	struct chunk_header header;
	byte_vec payload, segment;
};

static void write_chunk(struct activity_log *log, struct activity_chunk *chunk)
{
	if (chunk->payload.count)
		trace_writer_chunk(log->writer, chunk->header, chunk->payload.items,
				   chunk->payload.count);
	chunk->payload.count = 0;
}

/* Returns the first stretch that did not fit. */
static const struct watched_stretch *append_segment(struct activity_log *log, uint32_t stream,
						    const struct watched_stretch *stretch,
						    const struct watched_stretch *end,
						    struct activity_chunk *chunk)
{
	byte_vec *segment = &chunk->segment, *payload = &chunk->payload;
	uint64_t from = stretch->start, to = from;
	for (segment->count = 0;
	     stretch < end && segment->count + STRETCH_SIZE_LIMIT <= SEGMENT_SIZE_LIMIT &&
	     stretch->start >= to;
	     to = stretch++->end) {
		if (stretch->start > to)
			append_length(segment, STRETCH_UNKNOWN, stretch->start - to);
		append_stretch(log, stretch, segment);
	}
	if (!payload->count) {
		chunk->header =
			(struct chunk_header){ .type = CHUNK_ACTIVITY, .first_ticks = from };
		bytes_append_varint(payload, log->flags);
		bytes_append_varint(payload, log->period_ns);
	}
	chunk->header.first_ticks = MIN(chunk->header.first_ticks, from);
	chunk->header.last_ticks = MAX(chunk->header.last_ticks, to);
	bytes_append_varint(payload, stream);
	bytes_append_varint(payload, from);
	bytes_append_varint(payload, to - from);
	bytes_append_varint(payload, segment->count);
	bytes_append(payload, segment->items, segment->count);
	return stretch;
}

static void forget_streams(struct activity_log *log)
{
	map_each (entry, &log->streams)
		stream_log_free(map_entry_pointer(entry));
	map_free(&log->streams);
}

void log_write(struct activity_log *log)
{
	struct activity_chunk chunk = { 0 };
	map_each (entry, &log->streams) {
		const struct stream_log *stream = map_entry_pointer(entry);
		const struct watched_stretch *next = stream->stretches.items,
					     *end = next + stream->stretches.count;
		while (next < end) {
			next = append_segment(log, (uint32_t)entry->key, next, end, &chunk);
			if (chunk.payload.count >= CHUNK_TARGET)
				write_chunk(log, &chunk);
		}
	}
	write_chunk(log, &chunk);
	vec_free(&chunk.payload);
	vec_free(&chunk.segment);
	forget_streams(log);
}

void log_free(struct activity_log *log)
{
	forget_streams(log);
	places_free(&log->places);
}
