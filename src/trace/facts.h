/* What the runtime's notes say about threads and processes. */
#pragma once

#include "trace/trace.h"

void facts_take_note(struct trace *trace, uint32_t thread, const struct note *note);
/* Works out the endings that nobody recorded. */
void facts_finish(struct trace *trace);
