/* The mode xray-fdr, XRay's flight recorder. Threads encode their events as compact records in the
 * buffers of fdr_ring.h, which keeps the latest in memory until the program flushes them. */
#include "compat/xray/runtime/modes/fdr_ring.h"
#include "compat/xray/runtime/modes/log_file.h"
#include "compat/xray/runtime/modes/modes.h"
#include "compat/xray/runtime/say.h"
#include "compat/xray/runtime/settings.h"
#include "runtime/sys/clock.h"

enum {
	CALL_SIZE = 8,
	PREAMBLE_SIZE = FDR_OWNER_SIZE + FDR_METADATA_SIZE,
	/* The most that one event writes: a clock record, an entry and its argument. */
	LONGEST_CALL = FDR_METADATA_SIZE + CALL_SIZE + FDR_METADATA_SIZE,
	SMALLEST_BUFFER = 128,
};

/* A thread's place in its buffer. */
struct fdr_cursor {
	struct fdr_buffer *buffer;
	uint8_t *at, *end;
	uint64_t ticks;
};

static int64_t threshold_us, buffer_size, buffer_max, unused;
static bool no_file_flush;

static const struct runtime_option options[] = {
	{ "func_duration_threshold_us", .number = &threshold_us,
	  .initial = &settings.fdr_threshold_us },
	{ "buffer_size", .number = &buffer_size, .initial = &(int64_t){ 16384 } },
	{ "buffer_max", .number = &buffer_max, .initial = &(int64_t){ 100 } },
	{ "no_file_flush", .flag = &no_file_flush },
	{ "grace_period_ms", .number = &unused },
	{ 0 },
};

static void note_size(const struct fdr_cursor *cursor)
{
	if (cursor->buffer)
		cursor->buffer->size = (uint32_t)(cursor->at - cursor->buffer->records);
}

/* Moves to another buffer if need be. False if none is free. */
static bool find_room(struct fdr_cursor *cursor, const struct mode_thread *thread, uint64_t ticks,
		      size_t size)
{
	if ((size_t)(cursor->end - cursor->at) >= size)
		return true;
	note_size(cursor);
	struct fdr_buffer *buffer = fdr_ring_exchange(cursor->buffer);
	*cursor = (struct fdr_cursor){ 0 };
	if (!buffer)
		return false;
	uint64_t us = clock_monotonic_ns() / 1000;
	uint8_t *at = fdr_put_metadata(buffer->records, FDR_NEW_BUFFER, thread->tid, 0);
	at = fdr_put_metadata(at, FDR_WALL_TIME, us / 1000000, (uint32_t)(us % 1000000));
	at = fdr_put_metadata(at, FDR_PID, thread->pid, 0);
	at = fdr_put_metadata(at, FDR_NEW_CPU, ticks << 16, (uint32_t)(ticks >> 48));
	*cursor = (struct fdr_cursor){ buffer, at, buffer->records + buffer_size, ticks };
	return true;
}

/* Returns the ticks since the last record. */
static uint64_t advance(struct fdr_cursor *cursor, uint64_t ticks)
{
	uint64_t delta = ticks - cursor->ticks;
	cursor->ticks = ticks;
	if (likely(delta <= INT32_MAX))
		return delta;
	cursor->at = fdr_put_metadata(cursor->at, FDR_CLOCK_JUMP, ticks, 0);
	return 0;
}

static ALWAYS_INLINE uint8_t *put_call(uint8_t *at, const struct mode_event *event, uint64_t delta)
{
	store_le64(at, delta << 32 | (uint32_t)event->id << 4 | event->type << 1);
	return at + CALL_SIZE;
}

/* Writes events for as long as each takes one record and fits. Returns the first that is left. */
static const struct mode_event *add_plain_events(struct fdr_cursor *cursor,
						 const struct mode_event *event,
						 const struct mode_event *end)
{
	uint8_t *at = cursor->at;
	uint64_t ticks = cursor->ticks;
	end = event + MIN(end - event, (cursor->end - at) / CALL_SIZE);
	for (; event < end && event->type != LOG_ARGS_ENTRY; event++) {
		uint64_t delta = event->ticks - ticks;
		if (unlikely(delta > INT32_MAX))
			break;
		ticks += delta;
		at = put_call(at, event, delta);
	}
	cursor->at = at;
	cursor->ticks = ticks;
	return event;
}

static void add_events(const struct mode_thread *thread, const struct mode_event *events,
		       size_t count)
{
	struct fdr_cursor *cursor = thread->state;
	const struct mode_event *event = events, *end = events + count;
	for (; (event = add_plain_events(cursor, event, end)) < end; event++) {
		if (!find_room(cursor, thread, event->ticks, LONGEST_CALL))
			return;
		uint64_t delta = advance(cursor, event->ticks);
		cursor->at = put_call(cursor->at, event, delta);
		if (event->type == LOG_ARGS_ENTRY)
			cursor->at = fdr_put_metadata(cursor->at, FDR_ARGUMENT, event->argument, 0);
	}
}

/* A message that no buffer could hold is cut. */
static void add_message(const struct mode_thread *thread, const struct mode_message *message)
{
	enum { OVERHEAD = 2 * FDR_METADATA_SIZE };
	struct fdr_cursor *cursor = thread->state;
	uint32_t size = MIN(message->size, (uint32_t)buffer_size - PREAMBLE_SIZE - OVERHEAD);
	if (!find_room(cursor, thread, message->ticks, OVERHEAD + size))
		return;
	uint64_t delta = advance(cursor, message->ticks);
	bool is_typed = message->type == TYPED_EVENT;
	cursor->at = fdr_put_metadata(cursor->at, is_typed ? FDR_TYPED_EVENT : FDR_CUSTOM_EVENT,
				      delta << 32 | size, is_typed ? message->user_type : 0);
	memcpy(cursor->at, message->bytes, size);
	cursor->at += size;
}

static void end_thread(const struct mode_thread *thread)
{
	const struct fdr_cursor *cursor = thread->state;
	note_size(cursor);
	if (cursor->buffer)
		fdr_ring_release(cursor->buffer);
}

static const struct mode_sink *open_ring(void)
{
	static struct mode_sink sink = {
		.state_size = sizeof(struct fdr_cursor),
		.add_events = add_events,
		.add_message = add_message,
		.end_thread = end_thread,
		.forget_parent = fdr_ring_clear,
		.depth_limit = DEPTH_UNLIMITED,
		.keeps_arguments = true,
	};
	if (buffer_size < SMALLEST_BUFFER || buffer_max < 1) {
		say("not logging: buffer_size must be at least 128, and buffer_max at least 1");
		return NULL;
	}
	if (!fdr_ring_create((uint64_t)buffer_size, (uint64_t)buffer_max)) {
		say("not logging: there is no memory for buffer_max buffers of buffer_size bytes");
		return NULL;
	}
	sink.threshold_ticks = log_ticks_in(threshold_us);
	return &sink;
}

static bool write_ring(void)
{
	return no_file_flush || fdr_ring_write();
}

const struct mode fdr_mode = {
	.name = "xray-fdr",
	.variable = "XRAY_FDR_OPTIONS",
	.options = options,
	.last_handler = HANDLER_TYPED,
	.needs_options = true,
	.open = open_ring,
	.next_buffer = fdr_ring_next,
	.write = write_ring,
	.close = fdr_ring_destroy,
};
