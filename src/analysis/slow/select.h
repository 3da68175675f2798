/* `fluoro slow NAME` reads its traces twice. This is the first pass: a sink that picks the slowest
 * calls of the functions that match NAME, and some typical calls to compare them with. The second
 * pass (collect.h) records what happened inside those calls, and blame.h explains the
 * difference. */
#pragma once

#include "analysis/slow/outliers.h"
#include "analysis/slow/typical.h"
#include "base/names.h"

/* What was seen of one function whose name fits. */
struct matched_function {
	uint32_t function;
	enum name_fit fit;
	struct histogram durations;
	uint64_t nested;                   /* calls left out as recursive */
	uint64_t partial, longest_partial; /* calls left out as only partly read */
	pick_vec slowest, sample;
	uint64_t cutoff; /* what a call must exceed to be among the slowest */
};

typedef VEC(struct matched_function) matched_function_vec;

struct selector {
	struct sink sink;
	/* The caller sets these five before selector_init. */
	const char *name;
	const struct catalog *catalog;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
	uint32_t top;
	bool nested; /* as in outliers_init */

	matched_function_vec matches;
	VEC(uint32_t) match_of; /* by function: index + 1, or 0 */
	VEC(uint64_t) begun;    /* by thread */
	pick_vec open;          /* by node - 1 */
	VEC(uint32_t) unused_nodes;
};

void selector_init(struct selector *selector);
/* Whether a function that fits got its name only after its calls were read. */
bool selector_missed_some(const struct selector *selector);
/* Keeps the matches whose names fit best, and returns the picks among their calls, ordered by
 * thread and ordinal. */
pick_vec selector_finish(struct selector *selector);
/* Keeps the members that the caller set, so that selector_init can be called again. */
void selector_free(struct selector *selector);
