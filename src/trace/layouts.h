/* Reads the chunks that hold layouts (format/layout.h). The catalog owns them, so a sink can keep a
 * call's values after its trace is closed. calls/values/values.h decodes the values. */
#pragma once

#include "trace/trace.h"

/* False if the payload is malformed; what came before the fault is kept. Adds the memory that it
 * takes to `size`. */
bool layouts_add(struct trace *trace, const byte_vec *payload, size_t *size);
