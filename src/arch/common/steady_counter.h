/* Ends the target.h of a CPU whose architecture guarantees a counter that runs at a steady rate. */
#pragma once

/* Every list of clock sources contains the empty name, so the counter is always used. */
#define TARGET_CLOCK_SOURCE ""

static inline bool target_ticks_are_steady(void)
{
	return true;
}
