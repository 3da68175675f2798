/* XRay's API costs a program nothing until an option or a call asks for it. */
#pragma once

/* Acts on XRAY_OPTIONS. Call it after recording_start, before any constructor. */
void xray_start_with_program(void);
