#include "trace/read/names.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "format/names.h"
#include "object/demangle.h"
#include "object/enrich.h"

static struct named_object parse_object(struct cursor *c)
{
	struct named_object object;
	object.first_id = (uint32_t)cursor_varint(c);
	object.function_count = (uint32_t)cursor_varint(c);
	object.path = cursor_string(c);
	object.build_id = cursor_string(c);
	return object;
}

static void parse_function(struct cursor *c, struct named_function *out)
{
	out->index = (uint32_t)cursor_varint(c);
	out->address = cursor_varint(c);
	out->frame_size = (uint32_t)cursor_varint(c);
	out->line = (uint32_t)cursor_varint(c);
	out->file = cursor_string(c);
	uint64_t count = cursor_varint(c);
	c->overrun |= count > NAME_SYMBOL_LIMIT;
	out->symbol_count = c->overrun ? 0 : (uint32_t)count;
	for (uint32_t i = 0; i < out->symbol_count; i++)
		out->symbols[i] = cursor_string(c);
}

bool names_add(struct name_table *names, struct trace *trace, byte_vec *payload)
{
	struct cursor c = cursor_over(payload->items, payload->count);
	struct named_object object = parse_object(&c);
	if (!c.overrun && !map_get(&names->objects, object.first_id)) {
		map_put(&names->objects, object.first_id, 1);
		vec_push(&trace->objects,
			 (struct trace_object){ xstrdup(object.path), xstrdup(object.build_id),
						object.function_count });
		names->size += c.pos + sizeof *trace->objects.items;
	}
	size_t records_before = names->records.count;
	bool used = false;
	while (cursor_more(&c)) {
		uint32_t offset = (uint32_t)c.pos;
		struct named_function function;
		parse_function(&c, &function);
		uint32_t id = object.first_id + function.index;
		/* Names are repeated in case of damage. Only a copy with a location adds
		 * anything. */
		if (c.overrun || (map_get(&names->records, id) && !*function.file))
			continue;
		map_put(&names->records, id, map_pair((uint32_t)names->payloads.count, offset));
		used = true;
	}
	if (used) {
		names->size += payload->capacity + (names->records.count - records_before) * 3 *
							   sizeof(struct map_entry);
		vec_push(&names->payloads, *payload);
		*payload = (byte_vec){ 0 };
	}
	return !c.overrun;
}

/* Done before the function enters the catalog, since filters and merging go by its name. */
static void find_symbols(struct enricher *enricher, const struct named_object *object,
			 struct named_function *function)
{
	const struct symbols *symbols = enricher_symbols(enricher, object);
	size_t count = 0;
	const struct symbol *found =
		symbols ? symbols_at(symbols, function->address, &count) : NULL;
	for (; function->symbol_count < MIN(count, NAME_SYMBOL_LIMIT); function->symbol_count++)
		function->symbols[function->symbol_count] = found[function->symbol_count].name;
}

static uint32_t add_recorded(const struct name_table *names, struct trace *trace, uint64_t record)
{
	const byte_vec *payload = &names->payloads.items[record >> 32];
	struct cursor c = cursor_over(payload->items, payload->count);
	struct named_object object = parse_object(&c);
	struct named_function stored;
	c.pos = (uint32_t)record;
	parse_function(&c, &stored);
	if (!stored.symbol_count && trace->catalog->enricher)
		find_symbols(trace->catalog->enricher, &object, &stored);
	char *name = stored.symbol_count
			     ? demangle_set(stored.symbols, stored.symbol_count)
			     : xasprintf("%s+0x%" PRIx64, lbasename(object.path), stored.address);
	struct function function = {
		.object = (char *)object.path,
		.build_id = (char *)object.build_id,
		.file = (char *)stored.file,
		.address = stored.address,
		.line = stored.line,
		.frame_size = stored.frame_size,
		.clone = stored.symbol_count && symbol_is_clone(stored.symbols[0]),
		.named = stored.symbol_count,
	};
	return catalog_add_named(trace->catalog, function, name);
}

uint32_t names_function(struct name_table *names, struct trace *trace, uint32_t id)
{
	uint64_t known = map_get(&names->functions, id);
	if (known)
		return (uint32_t)known - 1;
	uint64_t record = map_get(&names->records, id);
	names->missing += !record;
	uint32_t index = record ? add_recorded(names, trace, record)
				: catalog_add_named(trace->catalog, (struct function){ 0 },
						    xasprintf("function#%" PRIu32, id));
	map_put(&names->functions, id, (uint64_t)index + 1);
	if (record && id < FUNCTION_ID_LIMIT) {
		vec_extend(&names->frozen, (size_t)id + 1);
		names->frozen.items[id] = index + 1;
	}
	return index;
}

void names_freeze(struct name_table *names, struct trace *trace)
{
	map_each (entry, &names->records) {
		if (entry->key < FUNCTION_ID_LIMIT) {
			vec_extend(&names->frozen, entry->key + 1);
			names->frozen.items[entry->key] = 1;
		}
	}
	for (uint32_t id = 0; id < names->frozen.count; id++)
		if (names->frozen.items[id])
			names->frozen.items[id] = names_function(names, trace, id) + 1;
}

void names_free(struct name_table *names)
{
	vec_free(&names->frozen);
	vec_each (payload, &names->payloads)
		vec_free(payload);
	vec_free(&names->payloads);
	map_free(&names->records);
	map_free(&names->objects);
	map_free(&names->functions);
}
