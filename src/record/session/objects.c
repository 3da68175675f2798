#include "record/session/objects.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "format/names.h"
#include "object/demangle.h"
#include "record/session/call_sites.h"

/* Names are written again now and then, so that a damaged trace still has them. That adds at most
 * 1/64 to its size. */
enum { REPEAT_FACTOR = 64, REPEAT_MINIMUM = 1 << 20 };

enum { SITE_LIMIT = 1 << 20 };

struct traced_object {
	struct sled_map sites;
	struct symbols *symbols;
	string_vec imports; /* these two are as in struct planned_functions, if it has a plan */
	uint32_t patched_count;
	uint64_t identity;
	struct named_object named;
	/* Every function's record, made at once: the file may be overwritten before one runs. */
	byte_vec records;
	VEC(size_t) offsets;
	VEC(uint32_t) used;
	VEC(struct seen_site) call_sites;
	size_t written;        /* of `used` */
	struct map by_address; /* to the index plus 1; filled on first use */
};

uint64_t objects_identity_of(int fd)
{
	struct stat file = { 0 };
	fstat(fd, &file);
	uint64_t facts[] = { file.st_dev, file.st_ino, (uint64_t)file.st_size,
			     (uint64_t)file.st_mtim.tv_sec, (uint64_t)file.st_mtim.tv_nsec };
	return XXH3_64bits(facts, sizeof facts);
}

static uint32_t frame_size_of(const struct traced_object *object, uint32_t index)
{
	const struct binary *binary = &object->sites.binary;
	return binary->arch->frame_size(binary_code(binary, object->sites.functions.items[index]));
}

static const char *import_of(const struct traced_object *object, uint32_t index)
{
	return object->imports.count ? object->imports.items[index] : NULL;
}

static uint8_t *store_function(uint8_t *to, struct traced_object *object, uint32_t index,
			       bool located)
{
	uint64_t address = object->sites.functions.items[index];
	struct location location =
		located ? symbols_locate(object->symbols, address) : (struct location){ 0 };
	struct named_function function = {
		.index = index,
		.address = address,
		.frame_size = frame_size_of(object, index),
		.line = location.line,
		.file = location.file,
	};
	size_t count;
	const struct symbol *symbols = symbols_at(object->symbols, address, &count);
	for (; function.symbol_count < MIN(count, NAME_SYMBOL_LIMIT); function.symbol_count++)
		function.symbols[function.symbol_count] = symbols[function.symbol_count].name;
	if (import_of(object, index)) {
		function.symbols[0] = import_of(object, index);
		function.symbol_count = 1;
	}
	to = names_store_function(to, &function);
	free(location.file);
	return to;
}

static void write_layouts(struct objects *objects, const struct traced_object *object, size_t from)
{
	byte_vec payload = { 0 };
	for (; objects->layout_of.count && from < object->used.count; from++) {
		uint64_t record = map_get(&objects->layout_of,
					  object->named.first_id + object->used.items[from]);
		bytes_append(&payload, objects->layouts.items + (record >> 32), (uint32_t)record);
		if (payload.count >= (from + 1 < object->used.count ? NAMES_CHUNK_SIZE : 1)) {
			trace_writer_chunk(objects->writer,
					   (struct chunk_header){ .type = CHUNK_LAYOUTS },
					   payload.items, payload.count);
			payload.count = 0;
		}
	}
	vec_free(&payload);
}

/* Writes the used functions from the `from`th on, in as many chunks as it takes. */
static void write_names(struct objects *objects, struct traced_object *object, size_t from,
			bool located)
{
	uint8_t *first = names_store_object(objects->buffer, &object->named);
	bool written = true;
	write_layouts(objects, object, from);
	do {
		uint8_t *end = first;
		for (; from < object->used.count && end - objects->buffer < NAMES_CHUNK_SIZE;
		     from++) {
			uint32_t index = object->used.items[from];
			const size_t *offset = &object->offsets.items[index];
			end = located ? store_function(end, object, index, true)
				      : mempcpy(end, object->records.items + offset[0],
						offset[1] - offset[0]);
		}
		written &= trace_writer_chunk(objects->writer,
					      (struct chunk_header){ .type = CHUNK_NAMES },
					      objects->buffer, (size_t)(end - objects->buffer));
	} while (from < object->used.count);
	if (written)
		object->written = from;
}

static void add_object(struct objects *objects, struct traced_object *object, const char *path)
{
	uint32_t count = (uint32_t)object->sites.functions.count;
	object->named = (struct named_object){ objects->last_id + 1, count, xstrdup(path),
					       binary_build_id(&object->sites.binary) };
	if (!objects->buffer)
		objects->buffer = xmalloc(NAMES_BUFFER_SIZE);
	vec_push(&object->offsets, 0);
	for (uint32_t i = 0; i < count; i++) {
		uint8_t *end = store_function(objects->buffer, object, i, false);
		bytes_append(&object->records, objects->buffer, (size_t)(end - objects->buffer));
		vec_push(&object->offsets, object->records.count);
		vec_extend(&objects->frame_sizes, (size_t)object->named.first_id + i + 1);
		*vec_last(&objects->frame_sizes) = frame_size_of(object, i);
	}
	objects->last_id += count;
	vec_extend(&objects->seen, (size_t)objects->last_id + 1);
	vec_push(&objects->all, object);
	write_names(objects, object, 0, false);
}

static bool has_ids_for(const struct objects *objects, const struct sled_map *sites,
			struct error *err)
{
	return objects->last_id + sites->functions.count < FUNCTION_ID_LIMIT ||
	       fail(err, ERROR_LIMIT, "the trace has run out of function ids");
}

static bool read_sleds(const struct objects *objects, const struct object_file *file,
		       struct sled_map *sites, struct error *err)
{
	if (!sled_map_read(sites, err))
		return false;
	if (!sites->binary.arch || !file->function_count ||
	    sites->functions.count != file->function_count)
		return fail(err, ERROR_OS, "its file has changed since it was loaded");
	return has_ids_for(objects, sites, err);
}

uint32_t objects_register(struct objects *objects, const struct object_file *file,
			  struct error *err)
{
	struct traced_object object = { .identity = objects_identity_of(file->fd) };
	if (!map_get(&objects->by_file, object.identity) &&
	    binary_open_descriptor(file->fd, file->path, &object.sites.binary, err)) {
		if (read_sleds(objects, file, &object.sites, err)) {
			object.symbols = symbols_open(&object.sites.binary);
			map_put(&objects->by_file, object.identity, objects->last_id + 1);
			add_object(objects, xmemdup(&object, sizeof object, sizeof object),
				   file->name);
		} else {
			sled_map_close(&object.sites);
		}
	}
	return (uint32_t)map_get(&objects->by_file, object.identity);
}

uint32_t objects_register_planned(struct objects *objects, const struct object_file *file,
				  const struct planned_functions *functions, struct error *err)
{
	struct traced_object object = { .sites = functions->sites,
					.symbols = functions->symbols,
					.imports = functions->imports,
					.patched_count = functions->patched_count,
					.identity = objects_identity_of(file->fd) };
	uint32_t first_id = objects->last_id + 1;
	if (!has_ids_for(objects, &object.sites, err))
		return 0;
	add_object(objects, xmemdup(&object, sizeof object, sizeof object), file->name);
	return first_id;
}

static int compare_id_to_object(const void *key, const void *item)
{
	uint32_t id = *(const uint32_t *)key;
	const struct named_object *named = &(*(struct traced_object *const *)item)->named;
	return (id >= named->first_id + named->function_count) - (id < named->first_id);
}

static struct traced_object *object_with(const struct objects *objects, uint32_t id)
{
	return *(struct traced_object **)bsearch(&id, objects->all.items, objects->all.count,
						 vec_item_size(&objects->all),
						 compare_id_to_object);
}

enum function_origin objects_origin_of(const struct objects *objects, uint32_t id)
{
	const struct traced_object *object = object_with(objects, id);
	if (!object->imports.count)
		return ORIGIN_SLEDS;
	return id - object->named.first_id < object->patched_count ? ORIGIN_STUBS
								   : ORIGIN_UNPLANNED;
}

string_vec objects_name_function(const struct symbols *symbols, const char *path, uint64_t address,
				 const char *import)
{
	size_t count = 1;
	const struct symbol only = { .name = import },
			    *found = import ? &only : symbols_at(symbols, address, &count);
	string_vec names = { 0 };
	for (size_t i = 0; i < count; i++)
		vec_push(&names, demangle(found[i].name));
	if (!count)
		vec_push(&names, xasprintf("%s+0x%" PRIx64, lbasename(path), address));
	return names;
}

string_vec objects_names_of(const struct objects *objects, uint32_t id)
{
	const struct traced_object *object = object_with(objects, id);
	uint32_t index = id - object->named.first_id;
	return objects_name_function(object->symbols, object->named.path,
				     object->sites.functions.items[index],
				     import_of(object, index));
}

const char *objects_path_of(const struct objects *objects, uint32_t id)
{
	return object_with(objects, id)->named.path;
}

struct function_code objects_code_of(const struct objects *objects, uint32_t id)
{
	const struct traced_object *object = object_with(objects, id);
	uint32_t index = id - object->named.first_id;
	return (struct function_code){ &object->sites.binary, object->symbols,
				       object->sites.functions.items[index],
				       object->imports.count ? object->imports.items[index]
							     : NULL };
}

void objects_set_layout(struct objects *objects, uint32_t id, const byte_vec *record)
{
	map_put(&objects->layout_of, id,
		map_pair((uint32_t)objects->layouts.count, (uint32_t)record->count));
	bytes_append(&objects->layouts, record->items, record->count);
}

uint32_t objects_function_at(const struct objects *objects, uint32_t first_id, uint64_t address)
{
	struct traced_object *object = object_with(objects, first_id);
	/* Of the functions that a linker has folded, the last one's id is in the sleds. */
	for (size_t i = object->by_address.count ? SIZE_MAX : 0; i < object->sites.functions.count;
	     i++)
		map_put(&object->by_address, object->sites.functions.items[i], i + 1);
	uint32_t number = (uint32_t)map_get(&object->by_address, address);
	return number ? first_id + number - 1 : 0;
}

void objects_use(struct objects *objects, uint32_t id)
{
	if (!id || id >= objects->seen.count || objects->seen.items[id])
		return;
	struct traced_object *object = object_with(objects, id);
	vec_push(&object->used, id - object->named.first_id);
	objects->seen.items[id] = true;
}

static void take_step(struct objects *objects, uint64_t step)
{
	uint32_t id = tag_function((uint32_t)step);
	enum tag_kind kind = tag_kind((uint32_t)step);
	if (kind == TAG_NOTE || !id || id >= objects->seen.count)
		return;
	objects_use(objects, id);
	if (kind == TAG_SITE && objects->sites.count < SITE_LIMIT &&
	    !map_get(&objects->sites, step)) {
		struct traced_object *object = object_with(objects, id);
		vec_push(&object->call_sites,
			 (struct seen_site){ id - object->named.first_id, (int32_t)(step >> 32) });
		map_put(&objects->sites, step, 1);
	}
}

void objects_name_events(struct objects *objects, const struct packer *packer)
{
	for (uint32_t i = 0; i < packer->step_count; i++)
		take_step(objects, packer->steps[i]);
	objects_write_names(objects);
}

void objects_write_names(struct objects *objects)
{
	uint64_t start = objects->writer->size;
	bool repeat = start >= objects->next_repeat;
	vec_each (each, &objects->all) {
		size_t from = repeat ? 0 : (*each)->written;
		if (from < (*each)->used.count)
			write_names(objects, *each, from, false);
	}
	if (repeat)
		objects->next_repeat = start + MAX((objects->writer->size - start) * REPEAT_FACTOR,
						   REPEAT_MINIMUM);
}

void objects_write_all(struct objects *objects)
{
	vec_each (each, &objects->all)
		write_names(objects, *each, 0, false);
}

/* False if the object has no debug information to do that with. */
static bool explain_sites(struct objects *objects, const struct traced_object *object)
{
	struct site_source source = { &object->sites, object->symbols, object->named.first_id,
				      object->used.items, object->used.count };
	sites_write(objects->writer, &source, object->call_sites.items, object->call_sites.count);
	vec_each (index, &object->used)
		if (symbols_has_debug_info(object->symbols, object->sites.functions.items[*index]))
			return true;
	return false;
}

const char *objects_finish(struct objects *objects, const char **reason)
{
	const char *unexplained = NULL;
	vec_each (each, &objects->all) {
		struct traced_object *object = *each;
		bool unchanged =
			objects_identity_of(object->sites.binary.file.fd) == object->identity;
		if (object->used.count)
			write_names(objects, object, 0, unchanged);
		if (object->call_sites.count && !(unchanged && explain_sites(objects, object))) {
			unexplained = object->named.path;
			*reason = unchanged ? "it has no debug information (build with -g)"
					    : "its file was overwritten during the recording";
		}
	}
	return unexplained;
}

void objects_free(struct objects *objects)
{
	vec_each (each, &objects->all) {
		struct traced_object *object = *each;
		symbols_close(object->symbols);
		sled_map_close(&object->sites);
		free((char *)object->named.path);
		free((char *)object->named.build_id);
		strings_free(&object->imports);
		vec_free(&object->records);
		vec_free(&object->offsets);
		vec_free(&object->used);
		vec_free(&object->call_sites);
		map_free(&object->by_address);
		free(object);
	}
	vec_free(&objects->all);
	vec_free(&objects->seen);
	vec_free(&objects->frame_sizes);
	map_free(&objects->by_file);
	map_free(&objects->sites);
	map_free(&objects->layout_of);
	vec_free(&objects->layouts);
	free(objects->buffer);
}
