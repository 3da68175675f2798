/* The engine's side of marks: turns the notes that hold them into `struct mark`, and pairs the end
 * of each span with its beginning. */
#pragma once

#include "calls/engine.h"

void mark_note(struct engine *engine, uint32_t thread, uint64_t time, const struct note *note);
void marks_end_spans(struct engine *engine, uint32_t thread, uint64_t time);
void marks_free(struct engine *engine);
