/* Turns one thread's slots into XRay's events, less those that a mode's options leave out.
 * Safe in a signal handler. */
#pragma once

#include "fluoro/xray.h"
#include "format/slot.h"

enum { STREAM_BATCH = 2048, STREAM_FRAMES = 4096, DEPTH_UNLIMITED = INT32_MAX };

/* An entry, exit or tail call. */
struct event {
	uint64_t ticks;
	uint64_t argument; /* of a LOG_ARGS_ENTRY */
	int32_t id;
	XRayEntryType type;
};

/* A custom or typed event. */
struct message {
	uint64_t ticks;
	XRayEntryType type;
	uint16_t user_type;
	uint32_t size;
	const uint8_t *bytes;
};

/* What a mode keeps for each thread. */
struct writer {
	uint32_t pid, tid;
	void *state; /* the sink's `state_size` bytes, zeroed at first */
};

/* Where a mode takes events. Threads call it at the same time, on a sled's path. */
struct sink {
	size_t state_size;
	void (*add_events)(const struct writer *writer, const struct event *events, size_t count);
	/* These three are optional. */
	void (*add_message)(const struct writer *writer, const struct message *message);
	void (*end_thread)(const struct writer *writer);
	/* This is a forked child, which must not repeat what its parent has gathered. */
	void (*forget_parent)(void);
	/* A shorter call is left out, unless something inside it is kept. */
	uint64_t threshold_ticks;
	uint32_t depth_limit;
	bool keeps_arguments; /* of short calls too */
};

struct stream {
	const struct sink *sink;
	struct writer writer;
	uint64_t now;
	struct slot untimed_tail; /* waits for the next event's time, if it has a tag */
	uint32_t program_functions, depth, count;
	bool awaits_argument;
	struct event events[STREAM_BATCH];
	uintptr_t frames[STREAM_FRAMES]; /* the stack pointers of the open calls */
	uint8_t payload[NOTE_SIZE_LIMIT + SLOT_TAG_OFFSET];
};

void stream_begin(struct stream *stream, const struct sink *sink, struct writer writer);
/* Takes slots that were written at `ticks` or later, and returns how many. It stops at a hole
 * unless told otherwise. */
uint32_t stream_feed(struct stream *stream, const struct slot *slots, uint32_t count,
		     uint64_t ticks, bool despite_holes);
void stream_end(struct stream *stream);
/* Whether any stream has given its sink something. */
bool streams_had_output(void);
