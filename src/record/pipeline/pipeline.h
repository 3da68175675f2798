/* The pipeline takes each run of slots from the drain to the trace. The overhead controller counts
 * it, the triggers watch it, and the call filter thins it. Then it is packed into chunks, with a
 * checkpoint now and then, or it goes to the flight recorder's rings. */
#pragma once

#include "record/flight/flight.h"
#include "record/pipeline/workers.h"
#include "record/policy/overhead.h"

struct pipeline {
	struct chunker chunker;
	struct chunker more_chunkers[WORKER_LIMIT - 1]; /* set up when a worker first needs one */
	struct checkpointer checkpointer;
	/* Each is NULL if it is not wanted. */
	struct overhead_controller *overhead;
	struct call_filter *call_filter;
	struct flight *flight;
	uint64_t begin_ticks; /* with --delay: runs that end earlier are not written */
	struct map streams;
};

/* Only then may several workers add runs at once, each of another thread. */
static inline bool pipeline_only_packs(const struct pipeline *pipeline)
{
	return !pipeline->call_filter && !pipeline->flight;
}

/* The calling worker's. */
struct chunker *pipeline_chunker(struct pipeline *pipeline);
/* Starts a stream in the middle of calls, with the slots of a checkpoint. */
void pipeline_adopt(struct pipeline *pipeline, const struct slot_run *checkpoint);
/* Unless `despite_holes`, it stops at a hole. Cuts the run down to what it took. */
void pipeline_add(struct pipeline *pipeline, struct slot_run *run, bool despite_holes);
/* For a thread that died with its process, at `ticks` or, if that is 0, at its last event. */
void pipeline_end_calls(struct pipeline *pipeline, const struct block_info *owner, uint64_t ticks);
void pipeline_end_stream(struct pipeline *pipeline, const struct block_info *owner);
void pipeline_free(struct pipeline *pipeline);
