/* The clock that times events: the CPU's cycle counter if it is reliable, and otherwise
 * CLOCK_MONOTONIC. All but clock_start is safe in a signal handler. */
#pragma once

#include "format/calibrate.h"
#include "format/coarse_clock.h"
#include "target.h"

extern bool clock_uses_counter;
/* Never NULL. Trampolines read it too. */
extern struct coarse_clock *coarse_clock;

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

/* Whether this recording has a coarse clock, asleep or not. */
static inline bool clock_has_coarse(void)
{
	return load_relaxed(&coarse_clock->stale_ticks);
}

static inline uint64_t clock_coarse_ticks(void)
{
	uintptr_t ticks = load_relaxed(&coarse_clock->ticks);
	return likely(!ticks) ? clock_ticks() : ticks;
}

/* For a moment that readers must put before the events that follow it, in any thread. */
static inline uint64_t clock_ticks_for_order(void)
{
	return coarse_clock_advance(coarse_clock, clock_ticks());
}

/* Keeps the coarse clock going while the recorder cannot. */
void clock_check_coarse(void);
