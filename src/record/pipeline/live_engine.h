/* The engine, fed from the slots of a running program. The call filter, the triggers and the
 * checkpoints each have one, with a sink of their own, so that they agree with the readers on when
 * a call ends.
 *
 * Its times are clock ticks. They rise strictly within a thread, so a time names one event. */
#pragma once

#include "calls/engine.h"
#include "record/pipeline/run.h"
#include "record/session/objects.h"

/* Where an event is in its run, with the call site before it or the payload after it. */
struct slot_range {
	uint32_t first, count;
};

/* Set `objects` and `sink`, and zero the rest. */
struct live_engine {
	const struct objects *objects;
	struct sink *sink;

	struct engine *engine;
	struct trace trace;
	struct catalog catalog; /* a function's address there is its id */
	struct replay replay;
	VEC(uint32_t) index_by_id; /* in the catalog, plus 1 */
	VEC(uint32_t) free_threads;
	uint32_t restarts; /* after going past one of the engine's limits */

	/* Of the run that was decoded last: */
	struct batch batch;
	VEC(struct event) events;
	VEC(struct slot_range) ranges;
	VEC(struct note) notes;
	VEC(uint8_t[NOTE_WORDS * sizeof(uint64_t)]) payloads;
};

/* One thread's place in a live engine. All zeros at the start of a stream. */
struct live_thread {
	struct live_engine *live;
	uint32_t number;
	uint64_t position, ticks; /* where its last run ended */
};

struct thread_state *live_thread_state(struct live_engine *live, struct live_thread *thread,
				       const struct block_info *owner);
/* Turns a run into `batch`. False for one that comes too late, having waited behind a hole. */
bool live_decode(struct live_engine *live, struct live_thread *thread, const struct slot_run *run);
/* Gives `batch` to the engine. */
void live_feed(struct live_engine *live);
void live_thread_end(struct live_thread *thread);
void live_engine_free(struct live_engine *live);

static inline uint32_t live_function_id(const struct live_engine *live, uint32_t function)
{
	return (uint32_t)live->catalog.functions.items[function].address;
}
