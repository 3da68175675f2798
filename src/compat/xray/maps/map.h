/* An instrumentation map as XRay sees it: sleds with function ids, from ELF, Mach-O or YAML. */
#pragma once

#include "base/map.h"
#include "sites/sled_map.h"

struct xray_sled {
	struct sled sled;
	int32_t id;
};

struct xray_function {
	uint64_t address;
	size_t first_sled;
	char *symbol; /* mangled; NULL if there is none */
	/* Where its first instruction is from. `file` has no folder, and is NULL if unknown. */
	char *file;
	uint32_t line, column;
	bool wants_line;
};

/* All zeros is an empty map. */
struct xray_map {
	VEC(struct xray_sled) sleds;
	VEC(struct xray_function) functions;
	struct map by_id; /* to function + 1 */
	bool is_elf;
	struct sled_map sites; /* if `is_elf` */
};

/* Leaves `out` empty on failure. The error's text is XRay's, where XRay has one. */
bool xray_map_open(const char *path, struct xray_map *out, struct error *err);
void xray_map_close(struct xray_map *map);
/* Reads the debug information of the functions that have `wants_line`. */
void xray_map_find_lines(struct xray_map *map);

/* NULL if the id is not in the map. */
static inline struct xray_function *xray_map_function(const struct xray_map *map, int32_t id)
{
	uint64_t found = map_get(&map->by_id, (uint32_t)id);
	return found ? &map->functions.items[found - 1] : NULL;
}

/* By `enum sled_kind`, as YAML maps spell them; ends in NULL. */
extern const char *const xray_sled_kinds[SLED_KIND_COUNT + 1];

/* For the readers of each format. */

#define XRAY_NO_MAP "Failed to find XRay instrumentation map."
#define XRAY_UNEVEN_MAP                                                                            \
	"Instrumentation map entries not evenly divisible by size of an XRay sled entry."

/* Gives the sled the next id, unless it belongs to the same function as the last one. */
void xray_map_add(struct xray_map *map, const struct sled *sled);
void xray_map_add_with_id(struct xray_map *map, const struct sled *sled, int32_t id);
void xray_map_find_elf_symbols(struct xray_map *map);
bool xray_map_read_macho(struct xray_map *map, const struct file *file, struct error *err);
