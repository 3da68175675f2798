/* The names of an overview's marks and spans. Each distinct name gets a small number, which slices
 * store where a call's slice has its function, and a histogram of its spans' durations. */
#pragma once

#include "analysis/histogram.h"
#include "base/map.h"
#include "base/memory.h"
#include "calls/marks.h"

/* Further names share one entry for each kind. */
enum { LEGEND_LIMIT = 1 << 15, LEGEND_TEXT_LIMIT = 120 };

struct legend_entry {
	enum mark_kind kind;
	char *text; /* printable */
	uint64_t total;
	struct histogram durations;
};

/* All zeros is empty. */
struct legend {
	VEC(struct legend_entry) entries;
	struct map by_hash; /* to index + 1 */
};

/* Counts a mark or the end of a span, and returns the index of its name. Names that are wanted
 * have as much room again. */
uint32_t legend_add(struct legend *legend, const struct mark *mark, bool is_wanted);
void legend_free(struct legend *legend);
