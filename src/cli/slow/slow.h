/* `fluoro slow`. With a name it explains the slowest calls of that function, which text.c or
 * json.c prints. Without one it ranks all functions by their outliers, which ranking.c prints.
 * slow.c reads the flags, and analysis/slow/ computes both. */
#pragma once

#include "analysis/slow/passes.h"
#include "cli/input.h"
#include "cli/text/spent.h"

/* A call's subtree shows the branches that take at least `min_share` percent of it. */
void slow_print_text(struct slow_calls *slow, double min_share);
void slow_print_json(struct slow_calls *slow, double min_share);

/* states.c. The first two are for a call whose extra time was not spent running. The summary is for
 * the caller to free. */
char *slow_state_summary(const struct slow_calls *slow, const struct explanation *explanation);
void slow_print_state_cause(const struct slow_calls *slow, const struct explanation *explanation);
void slow_print_states(const struct slow_calls *slow, const struct explanation *explanation);
void slow_print_states_json(struct json *json, const struct slow_calls *slow,
			    const struct explanation *explanation);

/* The first `top` functions by what their outliers cost. */
void slow_ranking_print_text(const struct reader *reader, const struct outliers *outliers,
			     size_t top);
void slow_ranking_print_json(const struct reader *reader, const struct outliers *outliers,
			     size_t top);

static inline const char *slow_name(const struct slow_calls *slow, uint32_t function)
{
	return catalog_name(&slow->reader.catalog, function);
}
