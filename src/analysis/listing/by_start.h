/* A sink that passes on whole calls in the order of their starts, in little memory.
 *
 * Calls arrive in the order of their ends, so they wait in a heap of fixed size. The few that are
 * so long that their turn has passed by then are found in a first reading, and are put in the heap
 * ahead of the second. A trace that fits in the heap is read only once. */
#pragma once

#include "calls/calls.h"

enum { LATE_CALL_LIMIT = 2 * CALL_DEPTH_LIMIT };

struct listed_call {
	uint64_t start, ordinal; /* the second orders calls that start at once */
	uint64_t duration;
	uint32_t function, thread, flags;
	uint32_t depth;             /* from 0; in an unused entry of `open`, the next unused one */
	struct call_values *values; /* may be NULL */
};

typedef VEC(struct listed_call) listed_call_vec;

struct by_start {
	struct sink sink;
	/* Set by the caller, before by_start_init. */
	void (*take)(struct by_start *order, const struct listed_call *call);
	uint32_t max_depth;

	bool second_reading;
	bool overflowed; /* more than LATE_CALL_LIMIT calls came late */
	listed_call_vec open, heap, late;
	size_t next_late;
	uint32_t first_unused;
	uint64_t begun;
	struct listed_call last; /* to leave the heap; its ordinal is 0 if none has */
};

void by_start_init(struct by_start *order);
/* After the first reading: whether there must be a second, which this prepares. */
bool by_start_rewind(struct by_start *order);
/* After the last reading: passes on the calls that are still waiting. */
void by_start_flush(struct by_start *order);
void by_start_free(struct by_start *order);
