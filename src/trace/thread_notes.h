/* Takes from the runtime's notes what describes threads and processes rather than calls: names,
 * command lines and exit statuses. The reader passes every note through here. */
#pragma once

#include "trace/trace.h"

void thread_notes_take(struct trace *trace, uint32_t thread, const struct note *note);
/* At the end: a process with no recorded ending called exec if a later one has its pid. */
void thread_notes_finish(struct trace *trace);
