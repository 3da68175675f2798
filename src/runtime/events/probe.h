/* Measures what recording an event costs, for the overhead budget. It samples now and then on the
 * traced threads themselves, because a busy sibling core changes the cost by half. Safe in a signal
 * handler. */
#pragma once

#include "runtime/events/thread.h"

/* Writes test events to a block that is not open yet, then erases them. Signals are blocked. */
void probe_sample(struct thread *thread, const struct thread_block *block);
