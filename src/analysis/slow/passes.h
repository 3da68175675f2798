/* Runs the passes that explain the slowest calls of a function. The first selects those calls and
 * some typical ones (select.h), the second collects what happened inside them (collect.h), and
 * then the two kinds are compared (blame.h). */
#pragma once

#include "analysis/slow/blame.h"
#include "analysis/slow/select.h"
#include "reader/reader.h"

/* Starts as all zeros, but for the reader's options and the selector's `name`, `top` and `nested`.
 */
struct slow_calls {
	struct reader reader;
	struct selector selector;
	struct collector collector;
	explanation_vec explanations;
};

/* The caller frees `slow`, whatever the result. */
bool slow_calls_explain(struct slow_calls *slow, struct error *err);
void slow_calls_free(struct slow_calls *slow);

/* reader_read, for a sink that needs single calls and has no use for a profile's sums. */
bool slow_read_calls(struct reader *reader, struct sink *sink, struct error *err);

/* How long the call's stack was switched out. The call's duration does not include that. */
static inline uint64_t slow_suspended(const struct collected_call *collected)
{
	return MAX(collected->call.end, collected->start + collected->call.duration) -
	       collected->start - collected->call.duration;
}
