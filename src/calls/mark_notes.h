/* Turns notes into marks, and pairs the ends of spans with their beginnings. */
#pragma once

#include "calls/engine.h"

void mark_note(struct engine *engine, uint32_t thread, uint64_t time, const struct note *note);
void marks_end_spans(struct engine *engine, uint32_t thread, uint64_t time);
void marks_free(struct engine *engine);
