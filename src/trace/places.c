#include "trace/places.h"

#include <xxhash.h>

#include "base/names.h"
#include "format/activity.h"

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static char *name_of(const char *object, const char *function, const char *inlined)
{
	if (*inlined || *function)
		return xstrdup(*inlined ? inlined : function);
	if (*object == '[')
		return xstrdup(object);
	return xasprintf("[%s]", *object ? lbasename(object) : "unknown code");
}

uint32_t place_table_add(struct place_table *table, uint64_t flags, const char *object,
			 const char *function, const char *inlined)
{
	if (flags & PLACE_TRACER)
		return TRACERS_PLACE;
	bool in_kernel = flags & PLACE_KERNEL;
	uint64_t key = hash_text(inlined, hash_text(function, hash_text(object, in_kernel)));
	uint64_t number = map_intern(&table->by_names, key);
	if (number > table->all.count) {
		vec_push(&table->all, ((struct code_place){ name_of(object, function, inlined),
							    *inlined ? xstrdup(function) : NULL,
							    xstrdup(object), in_kernel }));
		table->size += sizeof(struct code_place) + strlen(object) + strlen(function) +
			       strlen(inlined);
	}
	return (uint32_t)number - 1;
}

void place_table_ready(struct place_table *table)
{
	place_table_add(table, 0, "", "[tracer]", "");
	place_table_add(table, 0, "", "[not named yet]", "");
}

char *place_describe(const struct code_place *place, const char *object)
{
	bool elsewhere = *place->object && *place->name != '[' &&
			 strcmp(lbasename(place->object), lbasename(object)) != 0;
	char *name = name_without_parameters(place->name);
	char *outer = place->inlined_in ? name_without_parameters(place->inlined_in) : NULL;
	char *text =
		concat(place->in_kernel ? "the kernel, for " : "", name,
		       outer ? ", inlined in " : "", outer ? outer : "", elsewhere ? ", in " : "",
		       elsewhere ? lbasename(place->object) : "", NULL);
	free(name);
	free(outer);
	return text;
}

void place_table_free(struct place_table *table)
{
	vec_each (place, &table->all) {
		free(place->name);
		free(place->inlined_in);
		free(place->object);
	}
	vec_free(&table->all);
	map_free(&table->by_names);
}
