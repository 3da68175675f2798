/* The backend of blocks for XRay's modes. Each thread has a lane of them, and feeds its own full
 * blocks to the mode's sink. Not for a signal handler, and one call at a time. */
#pragma once

#include "compat/xray/runtime/stream.h"

enum { SINK_STATE_LIMIT = 128 << 10 };

void mode_backend_begin(const struct mode_sink *sink);
/* Stops recording, and feeds the sink what each thread holds, busy or idle. No thread calls the
 * sink afterwards. */
void mode_backend_end(void);
