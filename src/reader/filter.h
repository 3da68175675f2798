/* The read filter: which part of a trace reaches the sink. The engine applies the time window and
 * compensation. Threads, functions and durations are left to a selection (calls/selection.h),
 * which this module sets up by matching patterns against ids and names. */
#pragma once

#include "base/names.h"
#include "calls/selection.h"

enum pattern_kind { PATTERN_THREAD, PATTERN_PID, PATTERN_FUNCTION, PATTERN_HIDE, PATTERN_KINDS };

/* A call must match one pattern of each kind that is present, but none of PATTERN_HIDE. */
struct read_pattern {
	enum pattern_kind kind;
	const char *text; /* an id or a glob */
	bool matched;
	struct suggestions suggestions;
};

/* All zeros lets everything through. */
struct read_filter {
	struct selection selection; /* internal; first, so that its callbacks find the filter */

	/* Set by the caller. Times are in nanoseconds, and a `to` of 0 is no limit. */
	uint64_t from, to, min_duration;
	bool compensate, sets_doubt_apart; /* as in struct replay */
	VEC(struct read_pattern) patterns;

	/* About the current trace. */
	const struct catalog *catalog;
	byte_vec threads;   /* whether each is wanted */
	byte_vec functions; /* 0 until it is known, then a bit for each kind that matches, and one
			       more */
};

bool read_filter_by_thread(const struct read_filter *filter);
/* Whether threads can be chosen only after a reading, since a thread can be renamed at any time. */
bool read_filter_needs_thread_names(const struct read_filter *filter);
/* Before read_filter_begin, if it goes by thread. Returns how many are wanted. */
uint32_t read_filter_choose_threads(struct read_filter *filter, const struct trace *trace);
/* Sets up `replay`, and returns the sink to replay the trace into in place of `sink`. */
struct sink *read_filter_begin(struct read_filter *filter, const struct trace *trace,
			       struct sink *sink, struct replay *replay);
void read_filter_end(struct read_filter *filter, struct trace *trace, const struct replay *replay);
/* After the last trace: adds a warning for each pattern that matched nothing. */
void read_filter_warn_of_unmatched(const struct read_filter *filter, string_vec *warnings);
void read_filter_free(struct read_filter *filter);

static inline bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}
