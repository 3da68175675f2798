/* What the parts of `fluoro slow` share. */
#pragma once

#include "analysis/slow/blame.h"
#include "cli/input.h"

struct slow {
	struct input input; /* of the last reading */
	struct selector selector;
	struct collector collector;
	explanation_vec explanations;
	double min_share; /* in percent of a call: what its subtree shows */
};

/* The calls of the functions with a name. */
void slow_print_text(struct slow *slow);
void slow_print_json(struct slow *slow);

/* The first `top` functions by what their outliers cost. */
void slow_ranking_print_text(const struct input *input, const struct outliers *outliers,
			     size_t top);
void slow_ranking_print_json(const struct input *input, const struct outliers *outliers,
			     size_t top);

static inline const char *slow_name(const struct slow *slow, uint32_t function)
{
	return catalog_name(&slow->input.catalog, function);
}

/* The least time that a branch of the call's subtree needs to be shown. */
static inline uint64_t slow_least_shown(const struct slow *slow,
					const struct collected_call *capture)
{
	return (uint64_t)((double)capture->call.duration * slow->min_share / 100);
}

/* What passed during the call while its thread was on another stack, or it was on no thread. */
static inline uint64_t slow_suspended(const struct collected_call *capture)
{
	return MAX(capture->call.end, capture->start + capture->call.duration) - capture->start -
	       capture->call.duration;
}

static inline const char *slow_trace_path(const struct slow *slow,
					  const struct collected_call *capture)
{
	const struct input_trace *source = vec_last(&slow->input.traces);
	while (capture->pick.thread < source->first_thread)
		source--;
	return source->trace->path;
}
