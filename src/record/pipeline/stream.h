/* A stream is the sequence of slots that one thread writes. This is all that the stages of the
 * pipeline remember of one, kept in a map by the stream's number. */
#pragma once

#include "record/flight/ring.h"
#include "record/pipeline/call_filter.h"

struct recorded_stream {
	struct filtered_thread filtered;
	struct live_thread watched;   /* by the triggers */
	struct checkpoint checkpoint; /* at its end, or with a ring at the oldest slot of that */
	struct ring ring;
	uint64_t since_checkpoint; /* slots written */
	bool is_due;               /* the delay was over by its latest run */
	uint64_t ticks;            /* of its last slot that was written, or of its adoption */
	bool claimed;              /* a window of its ring has been written, or will be */
	bool ended;                /* the thread is gone, and its ring is kept for later windows */
};

/* Finds or adds it. */
static inline struct recorded_stream *stream_of(struct map *streams, const struct block_info *owner)
{
	struct recorded_stream *stream = map_get_pointer(streams, owner->stream);
	if (!stream) {
		stream = xcalloc(1, sizeof *stream);
		stream->checkpoint.owner = *owner;
		map_put(streams, owner->stream, (uintptr_t)stream);
	}
	return stream;
}

static inline void stream_free(struct recorded_stream *stream)
{
	live_thread_end(&stream->filtered.thread);
	vec_free(&stream->filtered.calls);
	live_thread_end(&stream->watched);
	checkpoint_free(&stream->checkpoint);
	ring_free(&stream->ring);
	free(stream);
}
