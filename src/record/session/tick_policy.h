/* Decides, every few milliseconds, how the coarse clock of --resolution is kept (ticker.h). The
 * program must not lose more to the ticking than it gains by not reading the real clock. */
#pragma once

#include <stdbool.h>

#include "record/session/timer_cost.h"

enum tick_mode {
	TICK_REST,    /* the program makes few calls, so the real clock costs it under 1% */
	TICK_GIVE_UP, /* no CPU is free, and ticking would take more than it saves */
	TICK_WAKE,    /* the ticker's thread wakes for each tick */
	TICK_LEND,    /* wake-ups are too dear, so the recorder's other threads keep the clock */
};

struct tick_policy {
	/* The caller sets these. */
	struct timer_cost timer_cost;
	uint64_t period_ns;
	double clock_read_ns;

	double crowding; /* the share of recent reviews that found no CPU free */
	uint64_t pause_ns, paused_until;
};

/* What has happened since the last one. */
struct tick_review {
	uint64_t now_ns, length_ns;
	uint64_t events;
	bool is_crowded;
};

enum tick_mode tick_policy_choose(struct tick_policy *policy, struct tick_review review);
