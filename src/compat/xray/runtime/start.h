/* XRay's API costs a program nothing until an option or a call asks for it. */
#pragma once

#include "runtime/events/sleds.h"

/* Acts on XRAY_OPTIONS. Call it after process_start, before any constructor. */
void xray_start_with_program(void);
/* Starts the API if need be; safe in a signal handler after that. False if there are no sleds. */
bool xray_ready(void);
/* Whether Fluoro's own recording has the sleds, so that the API can only listen to them. */
bool xray_is_guest(void);
/* fluoro_listen_v1, in whichever copy of the runtime patches. Safe in a signal handler. */
void xray_listen(sled_listener *listener, bool to_every_sled);
