#include "analysis/diff/no_sleds.h"

#include <xxhash.h>

#include "object/demangle.h"
#include "sites/sled_map.h"

static uint64_t key_of(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

static void add_from_binary(const struct sled_map *sleds, struct map *names)
{
	struct symbols *symbols = symbols_open(&sleds->binary);
	struct map traced = { 0 };
	size_t count;
	const struct symbol *all = symbols_functions(symbols, &count);
	vec_each (address, &sleds->functions)
		map_put(&traced, *address, 1);
	for (size_t i = 0; i < count; i++) {
		/* What follows a dot is a part of a function, or a copy. */
		if (map_get(&traced, all[i].address) || strchr(all[i].name, '.'))
			continue;
		char *name = demangle(all[i].name);
		map_put(names, key_of(name), 1);
		free(name);
	}
	map_free(&traced);
	symbols_close(symbols);
}

void no_sleds_find(struct run_profile *run, struct map *names)
{
	map_each (entry, &run->sampled)
		map_put(names, key_of(run->reader.catalog.places.all.items[entry->key].name), 1);
	vec_each (object, &run->reader.traces.items[0].trace->objects) {
		struct sled_map sleds;
		struct error ignored;
		if (!*object->build_id || !sled_map_open(object->path, &sleds, &ignored))
			continue;
		char *build_id = binary_build_id(&sleds.binary);
		if (!strcmp(build_id, object->build_id))
			add_from_binary(&sleds, names);
		free(build_id);
		sled_map_close(&sleds);
	}
}

bool no_sleds_has(const struct map *names, const char *name)
{
	return map_get(names, key_of(name));
}
