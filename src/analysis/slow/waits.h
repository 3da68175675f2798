/* What a slow call was blocked on, and who held it up. The collector sums the call's waits. A last
 * pass over that part of the trace then finds what the other threads were in meanwhile. */
#pragma once

#include "analysis/spent.h"

enum { FINISHED_LIMIT = 3 };

/* A call that another thread finished as a wait came to its end. */
struct finished_call {
	uint32_t stream, tid;
	char *thread_name, *function;
	uint64_t duration; /* within the wait */
	uint64_t end;
};

/* The waits of one function that were for the same thing. */
struct call_wait {
	uint32_t function;
	uint32_t thread; /* counted across all traces */
	bool in_tracer;
	struct wait *wait; /* NULL if it was not seen */
	uint64_t ns, count;
	struct time_window longest, latest;

	/* The rest is about the longest, and is set by waits_explain. */
	string_vec
		holder_stack; /* the calls that it was in for most of the wait, outermost first */
	struct state_times holder_times;
	struct wait *holder_wait; /* its own longest, or NULL */
	VEC(struct finished_call) finished;
};

typedef VEC(struct call_wait) call_wait_vec;
typedef VEC(struct call_wait *) call_wait_refs;

/* `thread` is counted across all traces. */
void waits_add(call_wait_vec *waits, const struct spent_time *spent, uint32_t thread);
/* Longest first. */
void waits_sort(call_wait_vec *waits);
/* `reader` has read the traces that the waits are from, and is left as it is. */
bool waits_explain(const call_wait_refs *waits, const struct reader *reader, struct error *err);
void waits_free(call_wait_vec *waits);
