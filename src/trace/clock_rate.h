/* Finds the rate of the cycle counter from readings of it beside CLOCK_MONOTONIC.
 *
 * The two clocks can step apart: at a suspend, when a virtual machine moves, or between time
 * namespaces. So each stretch between two readings votes for the rates that it allows, and only the
 * stretches that agree with the majority are added up. */
#pragma once

#include "format/chunk.h"

enum { CLOCK_STRETCH_LIMIT = 32 };

struct clock_stretch {
	double ticks, ns;
	uint64_t votes; /* the stretches that were merged into it */
};

/* All zeros is empty. */
struct clock_rate {
	struct clock_pair start, latest; /* of the stretch that is still too short to vote */
	struct clock_stretch stretches[CLOCK_STRETCH_LIMIT];
	size_t count;
	double step_ns; /* the largest among the stretches that were thrown out */
	bool begun;
};

struct clock_estimate {
	double ns_per_tick; /* 0 if there are too few readings */
	uint64_t step_ns;   /* the largest step, or 0 if there was none to speak of */
};

/* A reading that is older than an earlier one is ignored. */
void clock_rate_add(struct clock_rate *rate, struct clock_pair reading);
struct clock_estimate clock_rate_estimate(const struct clock_rate *rate);
/* The warning for a step; for the caller to free. */
char *clock_step_describe(uint64_t step_ns);
