/* Recognises, by name, the binaries and functions that must not be patched although their
 * instructions look harmless. */
#pragma once

#include "object/symbols.h"

/* Why nothing in the binary can be patched, or NULL. */
const char *obstacle_in_binary(const struct binary *binary, struct symbols *symbols);
/* The same for a function. `name` may be NULL. */
const char *obstacle_in_function(const char *name);
