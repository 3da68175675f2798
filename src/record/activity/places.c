#include "record/activity/places.h"

#include "object/call_sites.h"
#include "object/demangle.h"

enum { CHUNK_TARGET = 1 << 20, NAME_LIMIT = 4096 };
enum { ADDRESS_BITS = 46, FLAG_BITS = 2 };

uint32_t places_number(struct places *places, const struct watched_stretch *sample)
{
	uint64_t object = sample->object ? sample->object->number + 1 : 0;
	uint64_t key = (object << FLAG_BITS | sample->place_flags) << ADDRESS_BITS |
		       (sample->address & ((UINT64_C(1) << ADDRESS_BITS) - 1));
	size_t count = places->numbers.count;
	uint64_t number = count < PLACE_LIMIT ? map_intern(&places->numbers, key)
					      : map_get(&places->numbers, key);
	if (number > count)
		vec_push(&places->unnamed, ((struct sampled_place){ sample->object, sample->address,
								    sample->place_flags }));
	return (uint32_t)number;
}

static struct symbols *symbols_of(struct places *places, const struct code_object *object)
{
	vec_extend(&places->symbols, (size_t)object->number + 1);
	struct symbols **symbols = &places->symbols.items[object->number];
	if (!*symbols)
		*symbols = symbols_open(&object->binary);
	return *symbols;
}

static void append_name(byte_vec *payload, const char *name)
{
	if (name)
		bytes_append(payload, name, strnlen(name, NAME_LIMIT));
	vec_push(payload, '\0');
}

/* Of several aliases, the one with the fewest underscores in front is the one that people know. */
static char *function_name(const struct symbols *symbols, uint64_t function)
{
	size_t count;
	const struct symbol *aliases = symbols_at(symbols, function, &count), *best = aliases;
	for (size_t i = 1; i < count; i++)
		if (strspn(aliases[i].name, "_") < strspn(best->name, "_"))
			best = &aliases[i];
	char *symbol = xstrndup(best->name, strcspn(best->name, "@")), *name = demangle(symbol);
	free(symbol);
	return name;
}

/* A system library's separate debug file takes long to unpack, and what it has inlined is of
 * little use to anyone else. */
static bool is_worth_debug_info(const struct binary *binary)
{
	return binary_section(binary, ".debug_info") || binary_section(binary, "xray_instr_map");
}

static void append_place(struct places *places, const struct sampled_place *place,
			 byte_vec *payload)
{
	const struct code_object *object = place->object;
	struct symbols *symbols = object && object->has_file ? symbols_of(places, object) : NULL;
	uint64_t start = symbols ? symbols_function_around(symbols, place->address) : 0;
	char *function = NULL, *inlined = NULL;
	if (start && is_worth_debug_info(&object->binary)) {
		function = symbols_name(symbols, start);
		string_vec names = call_sites_inlined_at(symbols, start, place->address, true);
		inlined = names.count ? xstrdup(*vec_last(&names)) : NULL;
		strings_free(&names);
	} else if (start) {
		function = function_name(symbols, start);
	}
	bytes_append_varint(payload, place->flags);
	append_name(payload, object ? object->name : NULL);
	append_name(payload, function);
	append_name(payload, inlined);
	free(function);
	free(inlined);
}

void places_write(struct places *places, struct trace_writer *writer)
{
	byte_vec payload = { 0 };
	size_t number = places->numbers.count - places->unnamed.count;
	vec_each (place, &places->unnamed) {
		bytes_append_varint(&payload, ++number);
		append_place(places, place, &payload);
		if (payload.count < CHUNK_TARGET && place < vec_last(&places->unnamed))
			continue;
		trace_writer_chunk(writer, (struct chunk_header){ .type = CHUNK_PLACES },
				   payload.items, payload.count);
		payload.count = 0;
	}
	places->unnamed.count = 0;
	vec_free(&payload);
}

void places_free(struct places *places)
{
	vec_each (symbols, &places->symbols)
		if (*symbols)
			symbols_close(*symbols);
	vec_free(&places->symbols);
	vec_free(&places->unnamed);
	map_free(&places->numbers);
}
