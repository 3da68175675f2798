/* Recognises known compiler bugs in a binary's sleds, by comparing the sled map with the code. Each
 * CPU's port lists the bugs, with the flags that avoid them; `fluoro cc` and `fluoro sleds` use the
 * result. */
#pragma once

#include "object/symbols.h"
#include "sites/sled_map.h"

/* The sled's kind according to its code, or according to the map if the code does not tell. */
unsigned sled_true_kind(const struct binary *binary, const struct symbols *symbols,
			const struct sled *sled);
bool compiler_bug_shows(const struct compiler_bug *bug, const struct sled_map *map,
			const struct symbols *symbols);
/* The flags that avoid it, for the caller to free. */
char *compiler_bug_flags(const struct compiler_bug *bug);
