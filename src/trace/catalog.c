#include "trace/catalog.h"

#include <xxhash.h>

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed;
}

static char *copy_text(const char *text)
{
	return xstrdup(text ? text : "");
}

/* Older traces have the demangler's own form. */
static bool is_resume_part(const char *name)
{
	return strstr(name, "[resume]") || strstr(name, ".resume");
}

void catalog_begin_trace(struct catalog *catalog)
{
	map_free(&catalog->by_place);
	map_free(&catalog->name_counts);
}

uint32_t catalog_add(struct catalog *catalog, const struct function *function)
{
	uint64_t place = hash_text(function->name, hash_text(function->object, function->address));
	uint64_t found = map_get(&catalog->by_place, place);
	if (found)
		return (uint32_t)found - 1;

	uint64_t name = hash_text(function->name, 0);
	uint64_t ordinal = function->clone ? 0 : map_get(&catalog->name_counts, name);
	if (!function->clone)
		map_put(&catalog->name_counts, name, ordinal + 1);
	found = map_get(&catalog->by_name, name + ordinal);
	if (!found) {
		struct function copy = *function;
		copy.name = copy_text(function->name);
		copy.object = copy_text(function->object);
		copy.build_id = copy_text(function->build_id);
		copy.file = copy_text(function->file);
		copy.resumes = is_resume_part(copy.name);
		vec_push(&catalog->functions, copy);
		found = catalog->functions.count;
		map_put(&catalog->by_name, name + ordinal, found);
	}
	catalog->functions.items[found - 1].stands_for = function->stands_for;
	map_put(&catalog->by_place, place, found);
	return (uint32_t)found - 1;
}

uint32_t catalog_add_named(struct catalog *catalog, struct function function, char *name)
{
	function.name = name;
	uint32_t index = catalog_add(catalog, &function);
	free(name);
	return index;
}

void catalog_free(struct catalog *catalog)
{
	vec_each (function, &catalog->functions) {
		free(function->name);
		free(function->object);
		free(function->build_id);
		free(function->file);
	}
	vec_free(&catalog->functions);
	map_each (entry, &catalog->layouts)
		free(map_entry_pointer(entry));
	map_free(&catalog->layouts);
	map_free(&catalog->by_name);
	place_table_free(&catalog->places);
	catalog_begin_trace(catalog);
}
