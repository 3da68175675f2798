/* What the runtime's notes say about threads and processes. */
#pragma once

#include "trace/trace.h"

void thread_notes_take(struct trace *trace, uint32_t thread, const struct note *note);
/* Works out the endings that nobody recorded. */
void thread_notes_finish(struct trace *trace);
