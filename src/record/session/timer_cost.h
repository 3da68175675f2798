/* What the kernel's timers take from a running thread. On hardware that is about a microsecond, and
 * in a nested virtual machine tens of them. It is the price of samples and of ticks. */
#pragma once

#include <stdint.h>

struct timer_cost {
	uint64_t arming_ns; /* of a timer that is the next to expire */
	uint64_t interrupt_ns;
};

/* Takes about a millisecond. */
struct timer_cost timer_cost_measure(void);
