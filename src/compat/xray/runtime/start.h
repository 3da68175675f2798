/* Acts on XRAY_OPTIONS when the program starts, and writes the logs that are due when it exits. Not
 * for a signal handler. */
#pragma once

/* Call this after recording_start, and before any constructor. */
void xray_start_with_program(void);
