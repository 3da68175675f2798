/* Gives recorded values to their calls, for a sink that wants them. Arguments come just after an
 * entry, and stay with the frame until it is popped. A result comes just before an exit, and only
 * that event shows which frames it can belong to: several, after tail calls. */
#pragma once

#include "calls/engine.h"

void value_note(struct engine *engine, uint32_t thread, uint64_t time, const struct note *note);
/* The top frame of `stack` is about to be popped by an exit or a return. */
void value_notes_give_result(struct engine *engine, struct stack *stack, struct frame *top);
/* Before and after an exit or a return: the results that came just before it are due, and then
 * forgotten. Those of a call that a signal handler has interrupted stay. */
void value_notes_begin_exit(struct thread_state *state);
void value_notes_end_exit(struct thread_state *state);
void value_notes_free(struct engine *engine);
