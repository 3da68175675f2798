/* A sink that stands in front of another and passes on only some of the calls: those of certain
 * threads and functions, and those that are long and shallow enough. The time of a call that is too
 * short, too deep or hidden becomes its caller's self time. */
#pragma once

#include "calls/calls.h"

struct held_call;
struct thread_spans;

struct selection {
	struct sink sink;
	/* The user sets these, and then calls selection_init. */
	struct sink *inner;
	uint64_t min_duration;
	uint32_t max_depth; /* 0 for no limit */
	const struct catalog
		*catalog; /* optional: a function that fired a trigger is never too deep */
	/* Optional. A call goes by the thread that began it. */
	bool (*wants_thread)(struct selection *selection, uint32_t thread);
	/* Optional: only calls of these functions, which become roots, and what they call. */
	bool (*wants_function)(struct selection *selection, uint32_t function);
	/* Optional: calls of these are left out, and their callees go to their callers. */
	bool (*hides_function)(struct selection *selection, uint32_t function);

	VEC(struct held_call) calls; /* by the number that the engine knows them by */
	uint32_t first_free;
	VEC(uint32_t) path;
	struct map open; /* stack and function to calls that were passed on */
	VEC(struct thread_spans) spans;
};

/* Returns the sink to give to the engine: `inner`, if nothing is left out. */
struct sink *selection_init(struct selection *selection);
void selection_free(struct selection *selection);
