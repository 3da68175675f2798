/* Sets XRay's API up on first use, so that it costs nothing in a program that does not use it. If
 * Fluoro is recording the program already, that recording owns the sleds and the API only listens
 * to them. Safe in a signal handler, once xray_ready has returned. */
#pragma once

#include "runtime/events/sleds.h"

/* Sets the API up if need be. False if the program has no sleds. */
bool xray_ready(void);
bool xray_has_started(void);

extern bool xray_only_listens;
/* fluoro_listen_v1, in whichever copy of the runtime patches the sleds. */
extern __typeof__(fluoro_listen_v1) *xray_listen;
