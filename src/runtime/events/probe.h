/* Measures what an event costs, now and then, on the threads that are making them: a busy sibling
 * core changes that by half. Safe in a signal handler. */
#pragma once

#include "runtime/events/thread.h"

/* Borrows a block that this thread has just taken, and has not made known yet. Signals are blocked.
 */
void probe_sample(struct thread *thread, const struct thread_block *block);
