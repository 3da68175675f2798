/* The four handlers that a program can set through XRay's API. A listener on the runtime's general
 * path calls them, with vector registers and errno saved. Safe in a signal handler. */
#pragma once

#include "fluoro/xray.h"
#include "format/common.h"

typedef void any_handler(void);
enum handler { HANDLER_CALL, HANDLER_ARGUMENT, HANDLER_CUSTOM, HANDLER_TYPED, HANDLER_COUNT };

/* A marker for the built-in modes, which is never called. If a sled's handler is this one, the
 * runtime records the event in the thread's block. */
void handler_of_modes(int32_t id, XRayEntryType type);
/* Returns 1, or 0 if the program has no sleds. */
int handlers_set(enum handler handler, any_handler *function);
/* Decides again whether sleds may take the fast path. Call it when the patched set changes. */
void handlers_update_path(void);
extern bool handlers_were_set;
