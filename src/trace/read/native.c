/* Reads Fluoro's own format: trace_open, and the operations of the trace that it returns.
 *
 * Threads take turns a chunk at a time, earliest first. The engine can interrupt a chunk to let
 * other threads catch up, which only coroutines and forks need; the chunk then stays in memory. */
#include <inttypes.h>

#include "base/units.h"
#include "trace/read/parts.h"
#include "trace/read/thread_notes.h"
#include "trace/read/unpack.h"

/* If interrupted chunks hold more memory than this, threads no longer wait for each other. */
enum { WAITING_SIZE_LIMIT = 256 << 20 };

struct thread_stream {
	const struct index_entry *next, *end;
	struct unpacker *unpacker; /* while a chunk is open */
	size_t taken;              /* of the unpacker's events */
	uint64_t position, ticks;  /* where the last chunk ended */
	uint64_t events;           /* read so far, by a part */
	uint64_t time;             /* no unread event is earlier */
	bool after_gap, begun;
	bool resumes, is_resumed; /* from the part before; by the next part */
	bool inherited;           /* the open chunk is a checkpoint */
};

struct native_reader {
	struct trace trace;
	struct trace_index *index; /* a part shares that of the whole */
	struct chunk_file *chunks;
	bool is_part;
	held_note_vec held_notes; /* of a part */
	struct thread_stream *streams;
	VEC(struct thread_stream *) queue; /* a heap by time, without `active` */
	struct thread_stream *active;
	struct unpacker *spare;
	size_t waiting_size;
	uint64_t missing_events;
};

static size_t held_size(const struct thread_stream *stream)
{
	const struct unpacker *u = stream->unpacker;
	return u ? sizeof *u + u->payload.capacity + u->steps.capacity * sizeof *u->steps.items : 0;
}

static void queue_push(struct native_reader *reader, struct thread_stream *stream)
{
	vec_push(&reader->queue, stream);
	struct thread_stream **heap = reader->queue.items;
	size_t at = reader->queue.count - 1;
	for (; at && heap[(at - 1) / 2]->time > stream->time; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = stream;
	reader->waiting_size += held_size(stream);
}

static struct thread_stream *queue_pop(struct native_reader *reader)
{
	struct thread_stream **heap = reader->queue.items;
	size_t count = --reader->queue.count, at = 0;
	struct thread_stream *earliest = heap[0], *last = heap[count];
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1]->time < heap[child]->time;
		if (heap[child]->time >= last->time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	reader->waiting_size -= held_size(earliest);
	return earliest;
}

static void queue_next_chunk(struct native_reader *reader, struct thread_stream *stream)
{
	const struct trace_clock *clock = &reader->index->clock;
	if (stream->next == stream->end)
		return;
	stream->ticks = MAX(stream->ticks, clock_offset(clock, stream->next->first_ticks));
	stream->time = clock_ns(clock, stream->ticks);
	queue_push(reader, stream);
}

static void close_chunk(struct native_reader *reader, struct thread_stream *stream)
{
	stream->ticks = MAX(stream->ticks, stream->unpacker->ticks);
	unpacker_destroy(reader->spare);
	reader->spare = stream->unpacker;
	stream->unpacker = NULL;
	reader->active = NULL;
	queue_next_chunk(reader, stream);
}

static void report_damage(struct native_reader *reader, struct thread_stream *stream)
{
	const struct index_entry *entry = stream->next - 1;
	if (reader->index->names.functions.count > TRACE_FUNCTION_LIMIT)
		return;
	trace_warn(&reader->trace,
		   "the chunk at byte %" PRIu64 " is damaged: up to %s events of thread %" PRIu32
		   " are missing",
		   entry->offset, units_count(entry->events).text,
		   reader->trace.threads.items[entry->thread].tid);
	stream->after_gap = true;
}

/* A running program goes on using its blocks, so one may hold much later events by now. */
static bool block_comes_next(const struct native_reader *reader, const struct thread_stream *stream,
			     const struct chunk_header *block)
{
	return block->slots && block->position == stream->position &&
	       block->stream == reader->trace.threads.items[stream - reader->streams].stream;
}

static void open_chunk(struct native_reader *reader, struct thread_stream *stream)
{
	const struct index_entry *entry = stream->next++;
	struct unpacker *u = reader->spare ? reader->spare : xcalloc(1, sizeof *u);
	struct chunk chunk;
	reader->spare = NULL;
	stream->unpacker = u;
	stream->taken = u->count = u->left = 0;
	u->ticks = stream->ticks;
	/* Skip a repeated block, which a process leaves if it is killed just after writing it, and
	 * a checkpoint that is reached without a gap. */
	if (entry->position < stream->position ||
	    (entry->is_checkpoint && stream->begun && entry->position == stream->position))
		return;
	if (!chunk_at(reader->chunks, entry->offset, &chunk))
		return;
	bool is_live = chunk.header.type == CHUNK_LIVE,
	     loaded = chunk_load(reader->chunks, &chunk, &u->payload);
	if (is_live && reader->trace.is_growing && !block_comes_next(reader, stream, &chunk.header))
		return;
	stream->begun = true;
	stream->inherited = entry->is_checkpoint;
	if (entry->position > stream->position) {
		reader->missing_events += entry->position - stream->position;
		stream->after_gap = true;
	}
	stream->position = entry->position;
	if (!loaded || !unpacker_begin(u, reader->index, reader->is_part ? NULL : &reader->trace,
				       stream->ticks))
		report_damage(reader, stream);
	stream->position += chunk.header.slots;
}

static void decode_batch(struct native_reader *reader, struct thread_stream *stream)
{
	struct unpacker *u = stream->unpacker;
	uint32_t thread = (uint32_t)(stream - reader->streams);
	stream->taken = 0;
	if (!unpacker_next(u, reader->index)) {
		report_damage(reader, stream);
		return;
	}
	const struct trace *trace = &reader->trace;
	const struct trace_process *process =
		&trace->processes.items[trace->threads.items[thread].process];
	while (process->stopped && u->count && u->events[u->count - 1].time > process->end)
		u->notes.count -= u->events[--u->count].kind == EVENT_NOTE;
	vec_each (note, &u->notes) {
		if (!reader->is_part)
			thread_notes_take(&reader->trace, thread, note);
		else if (!stream->inherited || !stream->resumes)
			thread_notes_hold(&reader->held_notes, &reader->trace, thread,
					  u->events->time, note);
	}
	if (stream->inherited)
		return;
	*(reader->is_part ? &stream->events : &reader->trace.threads.items[thread].events) +=
		u->count - u->notes.count;
	reader->trace.events_read += u->count - u->notes.count;
}

static void finish(struct native_reader *reader)
{
	struct trace *trace = &reader->trace;
	uint64_t unnamed = reader->index->names.missing;
	if (reader->missing_events && !trace->events_dropped && !trace->options.ring_size &&
	    !trace->options.delay)
		trace_warn(trace, "about %s events are missing from the middle of the trace",
			   units_count(reader->missing_events).text);
	if (unnamed)
		trace_warn(trace,
			   "the names of %s function%s are missing; they are shown by number",
			   units_count(unnamed).text, plural(unnamed));
	if (reader->index->names.functions.count > TRACE_FUNCTION_LIMIT)
		trace_warn(trace,
			   "the trace calls more than the limit of %s functions; the rest of "
			   "it was not read",
			   units_count(TRACE_FUNCTION_LIMIT).text);
	for (size_t i = 0; i < trace->threads.count; i++)
		trace->threads.items[i].cut_short = reader->streams[i].after_gap;
	thread_notes_finish(trace);
}

static bool native_peek(struct trace *trace, struct batch *out)
{
	struct native_reader *reader = (struct native_reader *)trace;
	struct thread_stream *stream;
	for (;;) {
		if (reader->index->names.functions.count > TRACE_FUNCTION_LIMIT ||
		    (!reader->active && !reader->queue.count)) {
			if (!reader->is_part)
				finish(reader);
			return false;
		}
		stream = reader->active = reader->active ? reader->active : queue_pop(reader);
		if (!stream->unpacker)
			open_chunk(reader, stream);
		if (stream->taken < stream->unpacker->count)
			break;
		if (stream->unpacker->left)
			decode_batch(reader, stream);
		else
			close_chunk(reader, stream);
	}
	const struct unpacker *u = stream->unpacker;
	bool ordered = reader->queue.count && reader->waiting_size < WAITING_SIZE_LIMIT;
	*out = (struct batch){
		.thread = (uint32_t)(stream - reader->streams),
		.after_gap = stream->after_gap,
		.inherited = stream->inherited,
		.ends_thread = !u->left && !stream->is_resumed &&
			       (stream->next == stream->end ||
				(stream->next + 1 == stream->end && stream->next->is_checkpoint)),
		.horizon = ordered ? reader->queue.items[0]->time : UINT64_MAX,
		.events = u->events + stream->taken,
		.count = u->count - stream->taken,
		.notes = u->notes.items,
	};
	return true;
}

static void native_consume(struct trace *trace, size_t count)
{
	struct native_reader *reader = (struct native_reader *)trace;
	struct thread_stream *stream = reader->active;
	stream->after_gap = false;
	stream->taken += count;
	if (stream->taken < stream->unpacker->count) {
		stream->time = stream->unpacker->events[stream->taken].time;
		queue_push(reader, stream);
		reader->active = NULL;
	}
}

static void native_destroy(struct trace *trace)
{
	struct native_reader *reader = (struct native_reader *)trace;
	vec_each (stream, &reader->queue)
		unpacker_destroy((*stream)->unpacker);
	if (reader->active)
		unpacker_destroy(reader->active->unpacker);
	unpacker_destroy(reader->spare);
	vec_free(&reader->queue);
	free(reader->streams);
	if (reader->is_part) {
		chunk_file_free_buffers(reader->chunks);
		free(reader->chunks);
	} else {
		index_free(reader->index);
		free(reader->index);
	}
	free(reader);
}

static void narrow_stream(const struct trace_clock *clock, struct thread_stream *stream,
			  struct time_window window)
{
	struct entry_range needed = index_window_of_thread(
		clock, (struct entry_range){ stream->next, stream->end }, window);
	stream->next = needed.first;
	stream->end = needed.end;
	if (needed.first < needed.end && needed.first->is_checkpoint &&
	    clock_time(clock, needed.first->first_ticks) < window.from)
		stream->position = needed.first->position;
}

static void native_narrow(struct trace *trace, uint64_t from, uint64_t to)
{
	struct native_reader *reader = (struct native_reader *)trace;
	reader->queue.count = trace->events_expected = 0;
	for (struct thread_stream *stream = reader->streams;
	     stream < reader->streams + trace->threads.count; stream++) {
		narrow_stream(&reader->index->clock, stream, (struct time_window){ from, to });
		for (const struct index_entry *entry = stream->next; entry < stream->end; entry++)
			trace->events_expected += entry->events;
		queue_next_chunk(reader, stream);
	}
}

static void queue_streams(struct native_reader *reader, struct entry_range entries)
{
	reader->streams = xcalloc(reader->trace.threads.count, sizeof *reader->streams);
	for (const struct index_entry *entry = entries.first; entry < entries.end; entry++) {
		struct thread_stream *stream = &reader->streams[entry->thread];
		stream->next = stream->next ? stream->next : entry;
		stream->end = entry + 1;
	}
	for (size_t i = 0; i < reader->trace.threads.count; i++)
		queue_next_chunk(reader, &reader->streams[i]);
}

static struct trace_part make_part(const struct native_reader *whole, struct entry_range entries)
{
	const struct index_entry *first = entries.first, *all = whole->index->entries.items;
	struct native_reader *reader = xmalloc(sizeof *reader);
	struct chunk_file chunks = { .file = whole->chunks->file,
				     .swapped = whole->chunks->swapped };
	*reader = (struct native_reader){ whole->trace, whole->index,
					  xmemdup(&chunks, sizeof chunks, sizeof chunks),
					  .is_part = true };
	reader->trace.warnings = (string_vec){ 0 };
	queue_streams(reader, entries);
	struct trace_part part = { &reader->trace, NO_THREAD, NO_THREAD };
	if (first > all && first[-1].thread == first->thread) {
		part.first_thread = first->thread;
		reader->streams[first->thread].position = first->position;
		reader->streams[first->thread].resumes = true;
	}
	if (entries.end < all + whole->index->entries.count &&
	    entries.end[-1].thread == entries.end->thread) {
		part.last_thread = entries.end->thread;
		reader->streams[part.last_thread].is_resumed = true;
	}
	return part;
}

/* Functions are numbered alike whether there will be one part or many. */
static size_t native_split(struct trace *trace, struct trace_part *out, size_t wanted)
{
	struct native_reader *reader = (struct native_reader *)trace;
	if (!parts_are_possible(trace, reader->index))
		return 0;
	names_freeze(&reader->index->names, trace);
	struct entry_range *ranges = xcalloc(wanted, sizeof *ranges);
	size_t count = parts_divide(reader->index, ranges, wanted);
	count = count > 1 ? count : 0;
	for (size_t i = 0; i < count; i++)
		out[i] = make_part(reader, ranges[i]);
	free(ranges);
	return count;
}

static bool native_gather(struct trace *trace, const struct trace_part *parts, size_t count)
{
	held_note_vec notes = { 0 };
	for (const struct trace_part *part = parts; part < parts + count; part++) {
		const struct native_reader *reader = (const struct native_reader *)part->trace;
		const struct thread_stream *last =
			part->last_thread == NO_THREAD ? NULL : &reader->streams[part->last_thread];
		if (reader->trace.warnings.count || reader->missing_events ||
		    (last && last->position != last->end->position))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		struct native_reader *reader = (struct native_reader *)parts[i].trace;
		vec_each (note, &reader->held_notes)
			vec_push(&notes, *note);
		reader->held_notes.count = 0;
	}
	thread_notes_take_held(trace, &notes);
	thread_notes_finish(trace);
	return true;
}

static void native_join(struct trace *trace, struct trace_part *parts, size_t count, bool used)
{
	for (size_t i = 0; i < count; i++) {
		struct native_reader *reader = (struct native_reader *)parts[i].trace;
		for (size_t thread = 0; used && thread < trace->threads.count; thread++)
			trace->threads.items[thread].events += reader->streams[thread].events;
		if (used) {
			trace->events_read += reader->trace.events_read;
			trace->arguments += reader->trace.arguments;
			trace->custom_events += reader->trace.custom_events;
			trace->typed_events += reader->trace.typed_events;
		}
		vec_each (held, &reader->held_notes)
			free((void *)held->note.data);
		vec_free(&reader->held_notes);
		strings_free(&reader->trace.warnings);
		native_destroy(&reader->trace);
	}
}

struct trace *trace_open_window(const char *path, struct catalog *catalog,
				struct time_window window, struct error *err)
{
	static const struct trace_ops ops = { native_peek,   native_consume, native_destroy,
					      native_narrow, native_split,   native_gather,
					      native_join };
	struct native_reader *reader = xcalloc(1, sizeof *reader);
	reader->trace = (struct trace){ .ops = &ops, .catalog = catalog, .path = xstrdup(path) };
	reader->index = xcalloc(1, sizeof *reader->index);
	reader->chunks = &reader->index->chunks;
	catalog_begin_trace(catalog);
	if (!file_open(path, &reader->chunks->file, err) ||
	    !index_build(reader->index, &reader->trace, window, err)) {
		trace_close(&reader->trace);
		return NULL;
	}
	const struct index_entry *entries = reader->index->entries.items;
	queue_streams(reader,
		      (struct entry_range){
			      entries, entries ? entries + reader->index->entries.count : NULL });
	return &reader->trace;
}

struct trace *trace_open(const char *path, struct catalog *catalog, struct error *err)
{
	return trace_open_window(path, catalog, WHOLE_TRACE, err);
}
