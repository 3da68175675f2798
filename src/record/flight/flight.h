/* The flight recorder (--ring) keeps each thread's latest slots in a ring, in the recorder's
 * memory, and writes only windows of them: when a trigger fires, on a snapshot, and at the end.
 * Under
 * --keep, a window is first `kept` to compete with the others of its trigger. It is then `queued`
 * and written a little at a time. */
#pragma once

#include "record/flight/window.h"

typedef VEC(struct flight_window) window_vec;

/* The windows of one trigger's slowest calls so far. */
struct kept_windows {
	window_vec windows;
	size_t mildest; /* an index, once there are as many as are kept */
};

struct flight {
	/* The caller sets these. */
	uint64_t ring_size;
	uint32_t keep; /* of each trigger's windows; 0 to write each at once */
	struct chunker *chunker;
	struct control_log *control_log;
	struct checkpointer *checkpointer;
	struct map *streams; /* the pipeline's */
	struct triggers triggers;
	/* Optional: told of each slow call. */
	void (*fired)(void *context, const struct firing *firing);
	void *context;

	VEC(struct recorded_stream *) ended; /* oldest first */
	uint64_t ended_size;
	size_t most_alive;
	VEC(struct kept_windows) kept; /* by trigger */
	bool kept_new;                 /* in this round */
	window_vec queued;
	bool lost, said_lost; /* whether a ring dropped slots that no window holds */
	uint64_t cut_calls;   /* slow ones that were written without their start */
};

/* Adds the run to the stream's ring, and takes a window at each firing that `triggers` holds. */
void flight_add(struct flight *flight, struct recorded_stream *stream, const struct slot_run *run);
/* Ends the open calls of a thread that died at `ticks`, which may fire triggers. */
void flight_end_calls(struct flight *flight, struct recorded_stream *stream, uint64_t ticks);
void flight_end_stream(struct flight *flight, struct recorded_stream *stream);
/* Queues a window of all threads as they are now, and any that are being kept. */
void flight_save(struct flight *flight, struct control_event cause);
/* After the threads' latest slots have been added: writes a little, or all. Returns whether more
 * is waiting. */
bool flight_write(struct flight *flight, bool all);
void flight_free(struct flight *flight);
