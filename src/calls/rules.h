/* Fluoro's rules: the stack pointer says which calls an event proves to be over. */
#pragma once

#include "calls/engine.h"

/* Returns how many events it took: fewer than all if other threads must catch up first. */
size_t rules_apply(struct engine *engine, const struct batch *batch);
