/* An instrumentation map as llvm-xray sees it: the sleds of a program, with their function ids and
 * symbols. map.c picks the format and reads ELF and YAML; macho.c reads Mach-O, and symbols.c finds
 * names and source lines in an ELF file. */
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
	/* The source location of its first instruction. `file` is a base name, or NULL. */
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

static inline void xray_map_add_with_id(struct xray_map *map, const struct sled *sled, int32_t id)
{
	if (!xray_map_function(map, id)) {
		vec_push(&map->functions, (struct xray_function){ .first_sled = map->sleds.count });
		map_put(&map->by_id, (uint32_t)id, map->functions.count);
	}
	xray_map_function(map, id)->address = sled->function;
	vec_extend(&map->sleds, map->sleds.count + 1);
	*vec_last(&map->sleds) = (struct xray_sled){ *sled, id };
}

/* Gives the sled the next id, unless it belongs to the same function as the last one. */
static inline void xray_map_add(struct xray_map *map, const struct sled *sled)
{
	const struct xray_sled *last = map->sleds.count ? vec_last(&map->sleds) : NULL;
	xray_map_add_with_id(map, sled,
			     last ? last->id + (last->sled.function != sled->function) : 1);
}

void xray_map_find_elf_symbols(struct xray_map *map);
bool xray_map_read_macho(struct xray_map *map, const struct file *file, struct error *err);
