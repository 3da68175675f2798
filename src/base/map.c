#include "base/map.h"

#include "base/memory.h"

static void map_grow(struct map *map)
{
	struct map old = *map;
	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->entries = xcalloc(map->capacity, sizeof *map->entries);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].value)
			*map_probe(map, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
	if (map->count * 3 >= map->capacity * 2)
		map_grow(map);
	struct map_entry *entry = map_probe(map, key);
	map->count += !entry->value;
	*entry = (struct map_entry){ key, value };
}

uint64_t map_take(struct map *map, uint64_t key)
{
	uint64_t value = map_get(map, key);
	if (!value)
		return 0;
	size_t mask = map->capacity - 1;
	size_t gap = (size_t)(map_probe(map, key) - map->entries);
	/* A lookup stops at an empty entry, so move later entries back to close the gap. */
	for (size_t at = (gap + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		size_t displacement = (at - map_home(map, map->entries[at].key)) & mask;
		if (displacement >= ((at - gap) & mask)) {
			map->entries[gap] = map->entries[at];
			gap = at;
		}
	}
	map->entries[gap].value = 0;
	map->count--;
	return value;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
