/* Turns a call tree upside down, for `fluoro tree --callers`: one function is the root, and below
 * each function are its callers. Every node has the calls and time of the root that came that way.
 */
#pragma once

#include "analysis/profile/tree.h"

/* `tree` is finished, and so is `out`, which the caller frees whatever the result. The roots are
 * the functions that fit `name` best. */
bool callers_of(const struct tree *tree, const struct catalog *catalog, const char *name,
		uint32_t max_depth, struct tree *out, struct error *err);
