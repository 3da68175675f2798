/* Where drained slots go: past the governor and the thinner, into chunks or into rings. */
#pragma once

#include "record/flight/flight.h"
#include "record/pipeline/call_filter.h"
#include "record/policy/overhead.h"

struct outlet {
	struct chunker chunker;
	struct journal *journal;
	/* Each is NULL if it is not wanted. */
	struct governor *governor;
	struct thinner *thinner;
	struct flight *flight;

	struct tracking tracking;
	struct map streams; /* by number */
};

/* Starts a stream in the middle of calls, with the slots of a checkpoint. */
void outlet_adopt(struct outlet *outlet, const struct run *checkpoint);
/* Unless `despite_holes`, it stops at a hole. Cuts the run down to what it took. */
void outlet_add(struct outlet *outlet, struct run *run, bool despite_holes);
void outlet_end_stream(struct outlet *outlet, const struct block_info *owner);
void outlet_free(struct outlet *outlet);
