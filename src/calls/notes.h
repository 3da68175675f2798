/* Notes are the events other than entries and exits. The runtime writes one when a thread starts,
 * forks, switches stacks or is unwound; this module applies each to the open calls. */
#pragma once

#include "calls/engine.h"

void note_apply(struct engine *engine, uint32_t thread, uint64_t time, const struct note *note);
/* Whether it must be applied in time order with the events of other threads. */
bool note_concerns_other_threads(const struct note *note);
void notes_free(struct engine *engine);
