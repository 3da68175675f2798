/* The flight recorder (--ring) keeps each thread's latest slots in a ring, in the recorder's
 * memory, and writes only windows of them: when a trigger fires, on a snapshot, and at the end. A
 * window is `fresh` until the other threads' rings are in it, may be `kept` to compete with others
 * under
 * --keep, and is then `queued` and written a little at a time. */
#pragma once

#include "record/flight/window.h"

typedef VEC(struct flight_window) window_vec;

struct flight {
	/* The caller sets these. */
	uint64_t ring_size;
	uint32_t keep; /* of the triggers' windows; 0 to write each at once */
	struct chunker *chunker;
	struct control_log *control_log;
	struct checkpointer *checkpointer;
	struct map *streams; /* the pipeline's */
	struct triggers triggers;

	VEC(struct recorded_stream *) ended; /* oldest first */
	uint64_t ended_size;
	size_t most_alive;
	window_vec fresh; /* that have only the thread which caused them */
	window_vec kept, queued;
	bool lost, said_lost; /* whether a ring dropped slots that no window holds */
	uint64_t cut_calls;   /* slow ones that were written without their start */
};

/* Adds the run to the stream's ring, and takes a window at each firing that `triggers` holds. */
void flight_add(struct flight *flight, struct recorded_stream *stream, const struct slot_run *run);
void flight_end_stream(struct flight *flight, struct recorded_stream *stream);
/* Queues a window of all threads as they are now, and any that are being kept. */
void flight_save(struct flight *flight, struct control_event cause);
/* After the threads' latest slots have been added: writes a little, or all. Returns whether more
 * is waiting. */
bool flight_write(struct flight *flight, bool all);
void flight_free(struct flight *flight);
