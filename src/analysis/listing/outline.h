/* The lines of `fluoro calls`: a sink that passes on calls and marks in the order that they came.
 *
 * A line waits in a queue of fixed length, so that by the time it is passed on, most calls have
 * ended and their first line has the duration. The wait also allows folding. Calls are the same if
 * their functions, values, marks and callees are, and a long run of such calls becomes one line. */
#pragma once

#include "calls/calls.h"

/* Of a run, this many calls are shown. */
enum { OUTLINE_RUN_SHOWN = 5 };

enum line_kind {
	LINE_REMOVED,
	LINE_LEAF, /* a call with nothing in it */
	LINE_BEGIN,
	LINE_END,
	LINE_MARK,
	LINE_FOLD, /* `count` more calls like the one before, which took `duration` together */
};

struct outline_line {
	enum line_kind kind;
	uint32_t thread, depth, function; /* a depth counts from 0 */
	bool ended;                       /* otherwise `duration` and `flags` are unknown */
	uint32_t flags;
	uint64_t time, duration, count;
	struct call_values values;
	char *text;        /* of a mark */
	uint64_t previous; /* the number of the line before it in the same outermost call */
};

/* An open call; or for the calls that have no caller, their thread. */
struct outline_call {
	uint32_t parent; /* in an unused entry, the next unused one */
	uint32_t function, depth;
	uint64_t first_line, last_line; /* lines are numbered from 1 */
	uint64_t hash;                  /* of all that it has held so far */
	/* The run of equal calls that it made last. */
	uint64_t run_hash, run_length, fold_line;
};

struct outline {
	struct sink sink;
	/* Set by the caller, before outline_init. */
	void (*take)(struct outline *outline, const struct outline_line *line);
	uint32_t max_depth;
	bool folds;

	struct outline_line *queue;
	uint64_t head, tail; /* the numbers of its first line, and of the next to add */
	VEC(struct outline_call) calls;
	VEC(struct outline_call) threads;
	uint32_t first_unused;
};

void outline_init(struct outline *outline);
/* Passes on the lines that are still waiting. */
void outline_flush(struct outline *outline);
void outline_free(struct outline *outline);
