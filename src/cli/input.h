/* What the commands that read traces share: the flags that choose what to read, their translation
 * into the reader's options, and the printing of the reader's warnings. */
#pragma once

#include "analysis/profile/tree.h"
#include "cli/command.h"
#include "reader/reader.h"

/* These flags have the same rows in every command's table, after the command's own. */
enum {
	INPUT_FROM = OWN_FLAG_LIMIT,
	INPUT_TO,
	INPUT_THREAD,
	INPUT_PID,
	INPUT_FUNCTION,
	INPUT_HIDE,
	INPUT_MIN_DURATION,
	INPUT_COMPENSATE,
	INPUT_FULL_NAMES,
	INPUT_BINARY
};

/* clang-format off */
#define INPUT_BINARY_FLAG \
	[INPUT_BINARY] = { "binary", 'm', "BINARY", \
			   "Names for a stripped recording (repeatable) or an XRay log" }

#define INPUT_FLAGS [INPUT_FROM] = \
	{ "from", 0, "TIME", "Only from this long after the recording began, such as 1.5s" }, \
	{ "to", 0, "TIME", "Only up to then" }, \
	{ "thread", 0, "ID", "Only this thread, by its id or a glob of its name; repeatable" }, \
	{ "pid", 0, "PID", "Only this process; repeatable" }, \
	{ "function", 0, "GLOB", "Only calls of this function, and what they call; repeatable" }, \
	{ "hide", 0, "GLOB", "Give this function's time and callees to its caller; repeatable" }, \
	{ "min-duration", 0, "TIME", "Count shorter calls as their callers' own time" }, \
	{ "compensate", 0, NULL, "Take the cost of tracing out of the times" }, \
	{ "full-names", 0, NULL, "Never shorten a long name in text" }, \
	INPUT_BINARY_FLAG
/* clang-format on */

/* Fills the options of a zeroed reader. The traces are the operands, or else the default one. */
bool input_options(const struct args *args, struct reader_options *out, struct error *err);
void input_say_warnings(const struct reader *reader);
/* Both of those, with one pass between them. The caller frees `reader`, whatever the result. */
bool input_read(const struct args *args, struct sink *sink, struct reader *reader,
		struct error *err);
/* Fails unless all the traces say what their threads were doing. */
bool input_require_activity(const struct reader *reader, struct error *err);
/* The same into a call tree, which is then finished. A weighed tree gets no estimates. */
bool input_read_tree(const struct args *args, struct tree *tree, bool estimates,
		     struct reader *reader, struct error *err);

/* The members "events", "dropped_events" and "warnings" of a JSON object. */
void input_print_json(struct json *json, const struct reader *reader);
/* The members "pid", "thread" and "thread_name". */
void input_print_thread_json(struct json *json, struct thread_origin origin);
/* The members "kind", "time_ns", "value" and "text". */
void input_print_mark_json(struct json *json, const struct mark *mark);
