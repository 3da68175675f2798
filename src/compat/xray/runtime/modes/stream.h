/* Turns one thread's slots into XRay's events, and hands them in batches to a mode's sink. On the
 * way it drops the calls that are too short or too deep for the mode's options. Safe in a signal
 * handler. */
#pragma once

#include "compat/xray/runtime/modes/call_stack.h"
#include "fluoro/xray.h"
#include "format/slot.h"

enum { STREAM_BATCH = 2048, STREAM_FRAMES = 4096, DEPTH_UNLIMITED = INT32_MAX };

/* An entry, exit or tail call. */
struct mode_event {
	uint64_t ticks;
	uint64_t argument; /* of a LOG_ARGS_ENTRY */
	int32_t id;
	XRayEntryType type;
};

/* A custom or typed event. */
struct mode_message {
	uint64_t ticks;
	XRayEntryType type;
	uint16_t user_type;
	uint32_t size;
	const uint8_t *bytes;
};

/* What a mode keeps for each thread. */
struct mode_thread {
	uint32_t pid, tid;
	void *state; /* the sink's `state_size` bytes, zeroed at first */
};

/* Where a mode receives events. Many threads call it at once, perhaps in signal handlers. */
struct mode_sink {
	size_t state_size;
	void (*add_events)(const struct mode_thread *thread, const struct mode_event *events,
			   size_t count);
	/* These three are optional. */
	void (*add_message)(const struct mode_thread *thread, const struct mode_message *message);
	void (*end_thread)(const struct mode_thread *thread);
	/* Called in a forked child, which must not write what its parent has gathered. */
	void (*forget_parent)(void);
	/* A shorter call is left out, unless something inside it is kept. */
	uint64_t threshold_ticks;
	uint32_t depth_limit;
	bool keeps_arguments; /* a call with a logged argument is kept even if it is short */
};

struct mode_stream {
	const struct mode_sink *sink;
	struct mode_thread thread;
	uint64_t now;
	struct slot untimed_tail; /* if it has a tag: a tail call that awaits a time */
	uint32_t program_functions, count;
	struct call_stack stack; /* by stack pointer; used only with a depth limit */
	bool awaits_argument;
	struct mode_event events[STREAM_BATCH];
	uint8_t payload[NOTE_SIZE_LIMIT + SLOT_TAG_OFFSET];
};

void stream_begin(struct mode_stream *stream, const struct mode_sink *sink,
		  struct mode_thread thread);
/* Takes slots that were written at `ticks` or later, and returns how many. It stops at a hole
 * unless told otherwise. */
uint32_t stream_feed(struct mode_stream *stream, const struct slot *slots, uint32_t count,
		     uint64_t ticks, bool despite_holes);
void stream_end(struct mode_stream *stream);
/* Whether any stream has given its sink something. */
extern bool streams_had_output;
