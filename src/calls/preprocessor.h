/* The event preprocessor stands in front of the rules when events cannot be taken as they are: it
 * mutes calls outside a time window, hides events of a process or function that was toggled off,
 * and takes the cost of tracing out of the times. A plain replay has none, and does not pay for it.
 */
#pragma once

#include "calls/engine.h"

/* Sets the engine's preprocessor, if it needs one. */
void preprocessor_create(struct engine *engine);
/* Does what `rules` would do, and returns how many events it took. */
size_t preprocessor_apply(struct engine *engine, rule_set *rules, const struct batch *batch);
/* A thread resumes this stack, which may have missed the window's start or a toggle. */
void preprocessor_resume(struct engine *engine, struct stack *stack);
/* The thread has no more events, and lives until `time`. Returns that on the thread's clock. */
uint64_t preprocessor_finish_thread(struct engine *engine, uint32_t thread, uint64_t time);
void preprocessor_free(struct engine *engine);
