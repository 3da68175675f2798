/* The buffer back end of XRay's modes. Each thread has a buffer from the pool, and feeds its own
 * full blocks through a stream to the mode's sink. These two functions are not for a signal
 * handler, and callers must take turns. */
#pragma once

#include "compat/xray/runtime/modes/stream.h"

enum { SINK_STATE_LIMIT = 128 << 10 };

void mode_backend_begin(const struct mode_sink *sink);
/* Stops recording, and feeds the sink what each thread holds, busy or idle. No thread calls the
 * sink afterwards. */
void mode_backend_end(void);
