/* What the recorder tells the user about a recording that is likely to be of no use: a program
 * without sleds, a pattern that matches nothing, or no events at all. Each is said once the program
 * has loaded its libraries, since a server may not end for days, and again at the end if it still
 * holds. Only what holds at the end is stored in the trace.
 *
 * It also says when a trigger fires, and at the end what each has seen. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct firing;
struct recorder;

struct notices {
	uint64_t changed_ns; /* when `functions` last grew */
	uint32_t functions;
	bool said_no_sleds, said_unmatched, said_no_cpu;
	uint64_t firings;
	uint64_t firing_said; /* the ticks of the last one that was reported */
};

/* Called in every round. */
void notices_say_early(struct recorder *r, uint64_t now);
void notices_warn_of_patterns(struct recorder *r);
/* For `fired` of the flight recorder. The context is the recorder. */
void notices_say_firing(void *context, const struct firing *firing);
void notices_sum_up_triggers(const struct recorder *r);
/* Why there are no events; for the caller to free. */
char *notices_explain_silence(const struct recorder *r);
