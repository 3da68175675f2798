/* Stands between the reader and the rules when events cannot be taken as they are: outside a time
 * window, while a process or function was switched off, or with their cost to be taken out. */
#pragma once

#include "calls/engine.h"

/* Sets the engine's editor, if it needs one. */
void editor_create(struct engine *engine);
/* Does what `rules` would do, and returns how many events it took. */
size_t editor_apply(struct engine *engine, rule_set *rules, const struct batch *batch);
/* A thread resumes this stack, which may have missed the window's start or a switch. */
void editor_resume(struct engine *engine, struct stack *stack);
/* The thread has no more events, and lives until `time`. Returns that on the thread's clock. */
uint64_t editor_finish_thread(struct engine *engine, uint32_t thread, uint64_t time);
void editor_free(struct engine *engine);
