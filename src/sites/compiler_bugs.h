/* What a binary's code shows that its map and its compiler got wrong. */
#pragma once

#include "object/symbols.h"
#include "sites/sled_map.h"

/* The map's claim, if the code does not tell. */
unsigned sled_true_kind(const struct binary *binary, const struct symbols *symbols,
			const struct sled *sled);
bool compiler_bug_shows(const struct compiler_bug *bug, const struct sled_map *map,
			const struct symbols *symbols);
/* The flags that avoid it, for the caller to free. */
char *compiler_bug_flags(const struct compiler_bug *bug);
