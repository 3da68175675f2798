/* What the rings held at one moment, from then until it is in the trace. */
#pragma once

#include "record/flight/ring.h"
#include "record/flight/triggers.h"
#include "record/pipeline/chunker.h"

/* One thread's part of a window. */
struct excerpt {
	struct block_info owner;
	uint64_t position, ticks;
	slot_vec checkpoint;
	segment_vec segments;
};

struct window {
	struct firing cause; /* has no kind at the end of the recording */
	bool lacks_start;    /* of the slow call */
	VEC(struct excerpt) excerpts;
	size_t next_excerpt, next_segment; /* to be written */
};

/* `now` dates the checkpoint of a ring that is empty. */
void window_add(struct window *window, const struct ring *ring, const struct journal *journal,
		uint64_t now);
/* Writes about that many slots of what no other window has written. Returns whether it is done. */
bool window_write(struct window *window, struct chunker *chunker, uint64_t slots);
void window_free(struct window *window);
