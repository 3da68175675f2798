/* The pipeline takes each run of slots from the drain to the trace. The overhead controller counts
 * it, the triggers watch it, and the call filter thins it. Then it is packed into chunks, with a
 * checkpoint now and then, or it goes to the flight recorder's rings. */
#pragma once

#include "record/flight/flight.h"
#include "record/policy/overhead.h"

struct pipeline {
	struct chunker chunker;
	struct checkpointer checkpointer;
	/* Each is NULL if it is not wanted. */
	struct overhead_controller *overhead;
	struct call_filter *call_filter;
	struct flight *flight;
	struct map streams;
};

/* Starts a stream in the middle of calls, with the slots of a checkpoint. */
void pipeline_adopt(struct pipeline *pipeline, const struct slot_run *checkpoint);
/* Unless `despite_holes`, it stops at a hole. Cuts the run down to what it took. */
void pipeline_add(struct pipeline *pipeline, struct slot_run *run, bool despite_holes);
/* For a thread that died with its process, at `ticks` or, if that is 0, at its last event. */
void pipeline_end_calls(struct pipeline *pipeline, const struct block_info *owner, uint64_t ticks);
void pipeline_end_stream(struct pipeline *pipeline, const struct block_info *owner);
void pipeline_free(struct pipeline *pipeline);
