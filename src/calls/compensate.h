/* Takes the cost of recording out of the times, for --compensate. Each event moves all later events
 * of its thread earlier by the measured cost of one event. */
#pragma once

#include "calls/engine.h"

/* All zeros is ready for use. */
struct compensator {
	VEC(struct event) events;
	VEC(uint32_t) debts; /* picoseconds still to be taken, by function and kind of event */
};

/* Returns the batch with earlier times, valid until the next call. */
struct batch compensate_batch(struct compensator *c, const struct engine *engine,
			      const struct batch *batch);
/* The first `count` events of that batch were used. */
void compensate_commit(const struct compensator *c, struct engine *engine,
		       const struct batch *batch, size_t count);
void compensate_free(struct compensator *c);
