/* A lane is a strip of the page's timeline: the calls of one stack, or the spans or marks of one
 * thread. Its key is the same in both passes over the traces, so the second finds what the first
 * noted. */
#pragma once

#include "base/map.h"

enum lane_kind { LANE_SPANS, LANE_MARKS, LANE_CALLS };

/* A coroutine has one lane, whichever threads run it. */
static inline uint64_t lane_key(uint32_t first_thread, uint32_t thread, uint32_t stack,
				enum lane_kind kind)
{
	return map_pair(first_thread + (stack ? 0 : thread), stack << 2 | kind);
}
