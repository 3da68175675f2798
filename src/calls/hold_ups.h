/* While the coarse clock of --resolution is held up, a call of a few nanoseconds can get the whole
 * hold-up for its duration. This sink stands in front of another, and marks such calls with
 * CALL_COARSE. They keep their time, which is a fair sample, but are not taken for slow calls. */
#pragma once

#include "calls/calls.h"

struct hold_up_marker {
	struct sink sink;
	struct sink *inner;
	const struct trace *trace;
};

/* Returns the sink to replay into, which is `inner` if the trace has no hold-up. */
struct sink *hold_up_marker_init(struct hold_up_marker *marker, const struct trace *trace,
				 struct sink *inner);
