/* Divides the chunks of a trace into parts that can be read side by side. A part is a range of the
 * index, which is in order of threads. It begins at the start of a thread or at a checkpoint, so at
 * most its first and last threads are shared with its neighbours. */
#pragma once

#include "trace/read/index_window.h"

/* Whether no call's meaning depends on another thread, as far as the index shows. */
bool parts_are_possible(const struct trace *trace, const struct trace_index *index);
/* Fills in up to `wanted` ranges of about equal work, and returns how many. */
size_t parts_divide(const struct trace_index *index, struct entry_range *out, size_t wanted);
