/* Reads a binary's list of sleds, with the relocations that it needs. */
#pragma once

#include "object/binary.h"

/* Fills in `sleds` and `functions`. `addresses` gives each section's, by its index. */
bool sled_map_read(struct binary *binary, const uint64_t *addresses, size_t section_count,
		   struct error *err);
