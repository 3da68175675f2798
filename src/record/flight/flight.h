/* The flight recorder: keeps a ring for each thread, and writes only windows of them. */
#pragma once

#include "record/flight/window.h"

struct flight_stream;

typedef VEC(struct window) window_vec;

struct flight {
	/* The user sets these. */
	uint64_t ring_size;
	uint32_t keep; /* of the triggers' windows; 0 to write each at once */
	struct chunker *chunker;
	struct journal *journal;
	struct tracking *tracking;
	struct triggers triggers;

	struct map streams;                /* by number */
	VEC(struct flight_stream *) ended; /* oldest first */
	uint64_t ended_size;
	size_t most_alive;
	window_vec fresh; /* that have only the thread which caused them */
	window_vec kept, queued;
	bool lost, said_lost;
	uint64_t cut_calls; /* slow ones that were written without their start */
};

/* Starts a stream in the middle of calls, with the slots of a checkpoint. */
void flight_adopt(struct flight *flight, const struct run *checkpoint);
void flight_add(struct flight *flight, const struct run *run);
void flight_end_stream(struct flight *flight, uint32_t stream);
/* Queues a window of all threads as they are now, and any that are being kept. */
void flight_save(struct flight *flight, struct control_event cause);
/* After the threads' latest slots have been added: writes a little, or all. Returns whether more
 * is waiting. */
bool flight_write(struct flight *flight, bool all);
void flight_free(struct flight *flight);
