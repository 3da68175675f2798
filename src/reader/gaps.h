/* The gaps that a recording left on purpose: the periods in which a process was paused, or in which
 * a function was dropped by a filter or the overhead budget. A trace holds only the moments at
 * which each was turned off and on; this pairs them up. */
#pragma once

#include "trace/trace.h"

enum gap_kind { GAP_DROPPED_FUNCTION, GAP_PAUSED_PROCESS, GAP_KINDS };

struct trace_gap {
	uint32_t owner;      /* an index of the catalog, or of the trace's processes */
	uint64_t first_from; /* when the owner's first gap began */
	uint64_t from, to;
	bool by_filter;
};

typedef VEC(struct trace_gap) trace_gap_vec;

/* Grouped by owner, in the order in which the owners first went off. For the caller to free. */
trace_gap_vec trace_gaps(const struct trace *trace, enum gap_kind kind);
