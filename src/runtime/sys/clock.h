/* The clock that times events: the CPU's cycle counter if it is reliable, and otherwise
 * CLOCK_MONOTONIC. All but clock_start is safe in a signal handler. */
#pragma once

#include "format/calibrate.h"
#include "target.h"

extern bool clock_uses_counter;

void clock_start(void);
bool clock_counter_is_reliable(void);
uint64_t clock_monotonic_ns(void);
uint64_t clock_wall_ns(void);
struct clock_pair clock_pair_now(void);
uint32_t clock_cost_ps(void);

static inline uint64_t clock_ticks(void)
{
	return likely(clock_uses_counter) ? target_ticks() : clock_monotonic_ns();
}
