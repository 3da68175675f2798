/* Takes calls that are too short or too deep out of a thread's slots. It keeps any that it cannot
 * be sure of, and readers leave those out. */
#pragma once

#include "record/pipeline/shadow.h"

struct thinner {
	uint64_t min_ticks;
	uint32_t max_depth; /* 0 for no limit */
	struct slot slots[BLOCK_SLOTS + 1];
};

/* All zeros at the start of a stream. */
struct thinning {
	struct shadow shadow;
	uint64_t position; /* of the next run */
	bool hid_last;     /* the last event was too deep */
	bool owes_event;   /* a call that was kept needs the next one, to end by */
};

/* The result is valid until the next call. */
struct run thinner_apply(struct thinner *thinner, struct thinning *state, const struct run *run);
