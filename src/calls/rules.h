/* Fluoro's rules for when a call ends. Stacks grow down, so an event proves that every call
 * entered below its stack pointer is over, whether by a return, an exception or a longjmp. An entry
 * at the same stack pointer as a call that has just made a tail call is that call's callee. */
#pragma once

#include "calls/engine.h"

/* Returns how many events it took: fewer than all if other threads must catch up first. */
size_t rules_apply(struct engine *engine, const struct batch *batch);
