/* A binary together with the sleds that its compiler listed in the section xray_instr_map.
 *
 * A site is a place in the code where a probe can go, and sleds are one source of sites. The list
 * is read with the relocations that it needs, so it is right for object files too. */
#pragma once

#include "object/binary.h"

struct sled_map {
	struct binary binary;
	VEC(struct sled) sleds; /* in the section's order, at link-time addresses */
	/* The address of each function. XRay numbers them from 1 in this order. */
	VEC(uint64_t) functions;
};

/* A binary without sleds gives an empty map. */
bool sled_map_open(const char *path, struct sled_map *out, struct error *err);
/* The second step of that, for a map of all zeros but for its open binary. */
bool sled_map_read(struct sled_map *map, struct error *err);
void sled_map_close(struct sled_map *map);

/* How to give sleds to a program that has none, in its own language. `binary` may be NULL. */
const char *sleds_how_to_build(const struct binary *binary);
