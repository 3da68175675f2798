/* Rules for XRay's logs, where only the function id ties an exit to its entry. */
#pragma once

#include "calls/engine.h"

/* Both take the whole batch, and return its size. */

/* XRay's own policies. */
size_t xray_rules_apply(struct engine *engine, const struct batch *batch);
/* Fluoro's meanings, as far as ids can give them. */
size_t xray_rules_apply_fluoro(struct engine *engine, const struct batch *batch);
