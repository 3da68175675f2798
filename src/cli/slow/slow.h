/* What the parts of `fluoro slow` share. */
#pragma once

#include "analysis/slow/passes.h"
#include "cli/input.h"

/* A call's subtree shows the branches that take at least `min_share` percent of it. */
void slow_print_text(struct slow_calls *slow, double min_share);
void slow_print_json(struct slow_calls *slow, double min_share);

/* The first `top` functions by what their outliers cost. */
void slow_ranking_print_text(const struct reader *reader, const struct outliers *outliers,
			     size_t top);
void slow_ranking_print_json(const struct reader *reader, const struct outliers *outliers,
			     size_t top);

static inline const char *slow_name(const struct slow_calls *slow, uint32_t function)
{
	return catalog_name(&slow->reader.catalog, function);
}

/* What passed during the call while its thread was on another stack, or it was on no thread. */
static inline uint64_t slow_suspended(const struct collected_call *capture)
{
	return MAX(capture->call.end, capture->start + capture->call.duration) - capture->start -
	       capture->call.duration;
}
