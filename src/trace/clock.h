/* Converts the ticks in a file to the time that readers use: nanoseconds since the recording began.
 * clock_time does it in one step; the inner loop of decoding adds up offsets itself and calls
 * clock_ns. */
#pragma once

#include "format/common.h"

struct trace_clock {
	uint64_t origin; /* in ticks */
	double ns_per_tick;
};

/* Ticks since the origin, limited so that no conversion or sum can overflow. */
static inline uint64_t clock_offset(const struct trace_clock *clock, uint64_t ticks)
{
	uint64_t limit = (uint64_t)(0x1p60 / MAX(clock->ns_per_tick, 1));
	return ticks < clock->origin ? 0 : MIN(ticks - clock->origin, limit);
}

static inline uint64_t clock_ns(const struct trace_clock *clock, uint64_t offset)
{
	return (uint64_t)(int64_t)((double)(int64_t)offset * clock->ns_per_tick);
}

static inline uint64_t clock_time(const struct trace_clock *clock, uint64_t ticks)
{
	return clock_ns(clock, clock_offset(clock, ticks));
}
