/* A window is what the rings held at one moment, from then until it is in the trace. It shares the
 * rings' segments, so taking one copies no slots, and a segment that is in several windows is
 * written by the first that claims it. */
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
	bool lacks_others;   /* it has only the thread that caused it so far */
	bool claims;         /* it is sure to be written */
	VEC(struct thread_window) threads;
	size_t next_thread, next_segment; /* to be written */
};

/* A window that claims takes only what no other has, so it costs no more than what is new. */
void window_add(struct flight_window *window, struct checkpointer *shared,
		struct recorded_stream *stream);
/* Makes a window claim what it holds, and let go of what others have claimed. */
void window_claim(struct flight_window *window);
/* Writes about `*slots` slots of a window that claims, and takes them off. Returns whether it is
 * done. */
bool window_write(struct flight_window *window, struct chunker *chunker, uint64_t *slots);
void window_free(struct flight_window *window);
