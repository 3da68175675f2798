/* Limits how many chunks are written only so that the trace is up to date. Thousands of nearly idle
 * threads would otherwise each add a tiny chunk several times a second, for as long as they run.
 * The allowance is saved up, so a short recording or a program with few threads never waits. */
#pragma once

#include "format/common.h"

#define PACER_NS_PER_CHUNK UINT64_C(100000000)
enum { PACER_SAVED_CHUNKS = 4096 };

/* All zeros has its whole allowance. */
struct pacer {
	uint64_t paid_until; /* in nanoseconds: when the allowance will be whole again */
};

static inline bool pacer_allows(const struct pacer *pacer, uint64_t now)
{
	return pacer->paid_until <= now + PACER_SAVED_CHUNKS * PACER_NS_PER_CHUNK;
}

static inline void pacer_charge(struct pacer *pacer, uint64_t now, uint64_t chunks)
{
	pacer->paid_until = MAX(pacer->paid_until, now) + chunks * PACER_NS_PER_CHUNK;
}
