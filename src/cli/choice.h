/* The flags with which every reader narrows what it reads. */
#pragma once

#include "base/names.h"
#include "calls/selection.h"
#include "cli/command.h"

/* clang-format off */
#define CHOICE_FLAGS \
	{ "from", 0, "TIME", "Only from this long after the recording began, such as 1.5s" }, \
	{ "to", 0, "TIME", "Only up to then" }, \
	{ "thread", 0, "ID", "Only this thread, by its id or a glob of its name; repeatable" }, \
	{ "pid", 0, "PID", "Only this process; repeatable" }, \
	{ "function", 0, "GLOB", "Only calls of this function, and what they call; repeatable" }, \
	{ "min-duration", 0, "TIME", "Count shorter calls as their callers' own time" }, \
	{ "compensate", 0, NULL, "Take the cost of tracing out of the times" }
/* clang-format on */

enum criterion_kind { CRITERION_THREAD, CRITERION_PID, CRITERION_FUNCTION, CRITERION_KINDS };

struct criterion {
	enum criterion_kind kind;
	const char *text;
	bool matched;
	struct suggestions suggestions;
};

struct choice {
	struct selection selection; /* for the current trace */
	uint64_t from, to, min_duration;
	bool compensate;
	VEC(struct criterion) criteria;
	bool has[CRITERION_KINDS];
	size_t thread_count; /* that were chosen, in all traces */

	const struct trace *trace;
	byte_vec threads;   /* whether each is wanted */
	byte_vec functions; /* 0 until it is known, then 1 plus that */
};

/* `choice` starts zeroed, and is freed whatever the result. */
bool choice_parse(const struct args *args, struct choice *choice, struct error *err);
/* Reads the chosen part of a trace into the sink. */
bool choice_replay(struct choice *choice, struct trace *trace, struct sink *sink,
		   struct replay *replay, struct error *err);
/* After the last trace: adds a warning for each thread, process or function that none had. */
void choice_complain(const struct choice *choice, string_vec *warnings);
void choice_free(struct choice *choice);
