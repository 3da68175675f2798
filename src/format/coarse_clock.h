/* The coarse clock of --resolution: a recent reading of the real clock, which the recorder keeps
 * fresh in shared memory. Loading it costs a traced thread far less than reading the real clock.
 * While events are few the recorder lets it sleep, and threads then read the real clock. */
#pragma once

#include "format/common.h"

struct coarse_clock {
	/* 0 while it sleeps, and always on a 32-bit CPU, which could not load a time whole. */
	uintptr_t ticks;
	/* A thread that finds it this far behind sets it, since the recorder is being held up. */
	uintptr_t stale_ticks;
};

/* Events that follow are then stamped no earlier than `now`. Returns that. */
static inline uint64_t coarse_clock_advance(struct coarse_clock *clock, uint64_t now)
{
	for (uintptr_t seen; (seen = load_relaxed(&clock->ticks)) && seen < now;)
		if (compare_swap(&clock->ticks, seen, (uintptr_t)now))
			break;
	return now;
}
