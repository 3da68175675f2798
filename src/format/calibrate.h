/* Choosing and measuring the clock. Events are timed in ticks, from the CPU's cycle counter if that
 * is reliable. Readings of both ticks and nanoseconds let a reader convert between them. The
 * recorder and a program that records itself share this code. */
#pragma once

#include "format/chunk.h"

/* Set to "monotonic" to use clock_gettime even where the cycle counter is reliable. */
#define CLOCK_VARIABLE "FLUORO_CLOCK"
/* The kernel takes the counter off this list when it finds that CPUs disagree about it. */
#define CLOCK_SOURCES_PATH "/sys/devices/system/clocksource/clocksource0/available_clocksource"

typedef uint64_t clock_reader(void);

/* Reads both clocks at one moment. It keeps the best of a few tries, as one may be interrupted. */
static inline struct clock_pair clock_pair_read(clock_reader *ticks, clock_reader *ns)
{
	struct clock_pair best = { 0, 0 };
	uint64_t best_spread = UINT64_MAX;
	for (int try = 0; try < 3; try++) {
		uint64_t before = ticks(), time = ns(), spread = ticks() - before;
		if (spread < best_spread) {
			best_spread = spread;
			best = (struct clock_pair){ ticks == ns ? time : before + spread / 2,
						    time };
		}
	}
	return best;
}

/* Picoseconds for one read of the clock, which is nearly all that an event costs. */
static inline uint32_t clock_read_cost(clock_reader *ticks, clock_reader *ns)
{
	enum { READS = 1000 };
	uint64_t best = UINT32_MAX;
	for (int try = 0; try < 5; try++) {
		uint64_t start = ns();
		for (int i = 0; i < READS; i++)
			ticks();
		uint64_t elapsed = ns() - start;
		best = MIN(best, elapsed * 1000 / READS);
	}
	return (uint32_t)best;
}
