/* The four handlers, and the way from a sled to them. Safe in a signal handler. */
#pragma once

#include "fluoro/xray.h"
#include "format/common.h"

enum handler { HANDLER_CALL, HANDLER_ARGUMENT, HANDLER_CUSTOM, HANDLER_TYPED, HANDLER_COUNT };

/* Stands in for the handlers of the built-in modes. It is never called: a sled whose handler this
 * is gets recorded in its thread's block. */
void handler_of_modes(int32_t id, XRayEntryType type);
void handlers_give_to_modes(enum handler handler);
/* Decides again whether sleds may take the fast path. Call it when the patched set changes. */
void handlers_update_path(void);
bool handlers_were_ever_set(void);
