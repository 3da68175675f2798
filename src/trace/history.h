/* The facts chunks of one trace: what was done to the recording, and when. */
#pragma once

#include "format/fact.h"
#include "trace/index.h"

enum { TRACE_FACT_LIMIT = 16 << 20 };

typedef VEC(struct fact) fact_vec;

/* False if the payload is malformed; what came before the fault is kept. */
bool history_add(fact_vec *facts, const byte_vec *payload);
/* Fills in the trace's switches, windows and options. `processes` leads from the file's numbers to
 * indexes plus 1. */
void history_apply(const fact_vec *facts, const struct map *processes, struct trace_index *index,
		   struct trace *trace);
