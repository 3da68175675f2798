/* A window is what the rings held at one moment, from then until it is in the trace. It shares the
 * rings' segments, so taking one copies no slots, and a segment that is in several windows is
 * written once. */
#pragma once

#include "record/flight/triggers.h"
#include "record/pipeline/chunker.h"
#include "record/pipeline/stream.h"

/* One thread's part of a window. */
struct thread_window {
	struct block_info owner;
	uint64_t position, ticks;
	slot_vec checkpoint;
	segment_vec segments;
};

struct flight_window {
	struct firing cause; /* has no kind at the end of the recording */
	bool lacks_start;    /* of the slow call */
	VEC(struct thread_window) threads;
	size_t next_thread, next_segment; /* to be written */
};

void window_add(struct flight_window *window, struct checkpointer *shared,
		struct recorded_stream *stream);
/* Writes about that many slots of what no other window has written. Returns whether it is done. */
bool window_write(struct flight_window *window, struct chunker *chunker, uint64_t slots);
void window_free(struct flight_window *window);
