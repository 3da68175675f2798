/* The first of two readings that explain slow calls: a sink that picks the slowest calls of the
 * functions with a name, and typical ones to compare them with. See capture.h for the second. */
#pragma once

#include "analysis/slow/outliers.h"
#include "base/names.h"

/* A call that another reading can find again, even if the trace has grown in between. */
struct pick {
	uint32_t function;
	uint32_t thread;  /* in which it began, counted across all traces */
	uint64_t ordinal; /* among the calls that began in that thread, from 1 */
	uint64_t duration;
	bool slow, typical;
};

typedef VEC(struct pick) pick_vec;

/* What was seen of one function whose name fits. */
struct matched_function {
	uint32_t function;
	enum name_fit fit;
	struct histogram durations;
	uint64_t nested;                   /* calls left out as part of another */
	uint64_t partial, longest_partial; /* calls left out as not whole */
	pick_vec slowest, sample;
	uint64_t cutoff; /* what a call must exceed to be among the slowest */
};

typedef VEC(struct matched_function) matched_function_vec;

struct selector {
	struct sink sink;
	/* Set by the user. */
	const char *name;
	const struct catalog *catalog;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
	uint32_t top;
	bool nested; /* as in outliers_init */

	matched_function_vec matches;
	VEC(uint32_t) subject_of; /* by function: index + 1, or 0 */
	VEC(uint64_t) begun;      /* by thread */
	pick_vec open;            /* by node - 1 */
	VEC(uint32_t) unused_nodes;
	uint64_t random;
};

void selector_init(struct selector *selector);
/* Whether a function that fits got its name only after its calls were read. */
bool selector_missed_some(const struct selector *selector);
/* Keeps the matches whose names fit best, and returns the picks among their calls, ordered by
 * thread and ordinal. */
pick_vec selector_finish(struct selector *selector);
/* Leaves what the user set, for another selector_init. */
void selector_free(struct selector *selector);
