/* The facts chunks of one trace: what was done to the recording, and when. */
#pragma once

#include "format/control.h"
#include "trace/index.h"

enum { TRACE_CONTROL_LIMIT = 16 << 20 };

typedef VEC(struct control_event) control_vec;

/* False if the payload is malformed; what came before the fault is kept. */
bool control_events_add(control_vec *facts, const byte_vec *payload);
/* Fills in the trace's toggles, windows and options. `processes` leads from the file's numbers to
 * indexes plus 1. */
void control_events_apply(const control_vec *facts, const struct map *processes,
			  struct trace_index *index, struct trace *trace);
