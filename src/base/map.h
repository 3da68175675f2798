/* A hash map from 64-bit keys to 64-bit values, with linear probing. A value of zero marks an
 * unused entry, so callers store pointers, or indexes plus one. A zeroed struct is an empty map. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key, value;
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

/* The index at which the search for `key` starts. */
static inline size_t map_home(const struct map *map, uint64_t key)
{
	uint64_t mixed = (key ^ key >> 29) * 0x9e3779b97f4a7c15;
	return (size_t)(mixed >> 32) & (map->capacity - 1);
}

/* The entry that holds `key`, or the empty one where it would go. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);
	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

/* Zero if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_probe(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get(map, key);
}

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* The first entry in use from index `from` on, or NULL. */
static inline struct map_entry *map_next(const struct map *map, size_t from)
{
	while (from < map->capacity && !map->entries[from].value)
		from++;
	return from < map->capacity ? &map->entries[from] : NULL;
}

/* Visits every entry, in no particular order. The body must not add or remove keys. */
#define map_each(entry, map)                                                                       \
	for (struct map_entry * (entry) = map_next(map, 0); (entry);                               \
	     (entry) = map_next(map, (size_t)((entry) - (map)->entries) + 1))

static inline void *map_entry_pointer(const struct map_entry *entry)
{
	return (void *)(uintptr_t)entry->value;
}

void map_put(struct map *map, uint64_t key, uint64_t value);

/* For a map that numbers its keys from 1, in the order in which it first sees them: returns the
 * key's number, and adds the key if it is new. */
static inline uint64_t map_intern(struct map *map, uint64_t key)
{
	uint64_t number = map_get(map, key);
	if (!number)
		map_put(map, key, number = map->count + 1);
	return number;
}

/* Removes the key and returns its value, or zero. */
uint64_t map_take(struct map *map, uint64_t key);
void map_free(struct map *map);
