/* The names of marks and spans, numbered densely, with the durations of each name's spans. */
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

/* Counts a mark or the end of a span, and returns the index of its name. */
uint32_t legend_add(struct legend *legend, const struct mark *mark);
void legend_free(struct legend *legend);
