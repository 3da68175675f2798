#include "runtime/buffer/file_names.h"

#include "format/names.h"
#include "runtime/buffer/output.h"
#include "runtime/sys/sys.h"

/* Function symbols by address, in hash chains. A link is a symbol's index, and 0 ends a chain. */
struct symbols_by_address {
	struct image_symbols symbols;
	uint32_t *buckets, *links;
};

static uint32_t *bucket_of(const struct symbols_by_address *table, uint64_t address)
{
	return &table->buckets[(uint32_t)(address * 0x9e3779b97f4a7c15 >> 32) %
			       (table->symbols.count + 1)];
}

static void index_symbols(struct symbols_by_address *table)
{
	for (uint32_t i = 1; i < table->symbols.count; i++) {
		const ElfW(Sym) *symbol = &table->symbols.entries[i];
		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF) {
			table->links[i] = *bucket_of(table, symbol->st_value);
			*bucket_of(table, symbol->st_value) = i;
		}
	}
}

static struct named_function name_function(const struct symbols_by_address *table,
					   const struct sled_walk *walk)
{
	struct named_function function = {
		.index = walk->function - 1,
		.address = walk->sled.function - walk->object->bias,
		.frame_size = TARGET_OPS.frame_size(
			object_code(walk->object, (uintptr_t)walk->sled.function)),
	};
	for (uint32_t i = *bucket_of(table, function.address); i; i = table->links[i])
		if (table->symbols.entries[i].st_value == function.address &&
		    function.symbol_count < NAME_SYMBOL_LIMIT)
			function.symbols[function.symbol_count++] =
				image_symbol_name(&table->symbols, i);
	return function;
}

bool file_names_write(const struct object *object, const struct image *image, const char *path)
{
	struct symbols_by_address table = { .symbols = image_symbols(image) };
	size_t size = NAMES_BUFFER_SIZE + 2 * (table.symbols.count + 1) * sizeof(uint32_t);
	uint8_t *buffer = sys_allocate(size);
	if (!buffer)
		return false;
	table.buckets = (uint32_t *)(buffer + NAMES_BUFFER_SIZE);
	table.links = table.buckets + table.symbols.count + 1;
	index_symbols(&table);

	char build_id[129];
	image_build_id(image, build_id, sizeof build_id);
	uint8_t *first = names_store_object(
		buffer,
		&(struct named_object){ object->first_id, object->function_count, path, build_id });
	uint8_t *end = first;
	uint32_t named = 0;
	bool written = true;
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);) {
		if (walk.function == named)
			continue;
		named = walk.function;
		struct named_function function = name_function(&table, &walk);
		end = names_store_function(end, &function);
		if (end - buffer >= NAMES_CHUNK_SIZE || named == object->function_count) {
			BLOCK_SIGNALS_IN_SCOPE();
			written &= output_append((struct chunk_header){ .type = CHUNK_NAMES },
						 buffer, (size_t)(end - buffer));
			end = first;
		}
	}
	sys_unmap(buffer, size);
	return written;
}

static uint64_t mix(uint64_t sum, const void *bytes, size_t size)
{
	return sum * 0x9e3779b97f4a7c15 + checksum(bytes, bytes ? size : 0);
}

/* Not by inode, since a file can be overwritten in place, and not every file has a build id. */
uint64_t file_names_identity(const struct object *object, const struct image *image,
			     const char *path)
{
	struct image_symbols symbols = image_symbols(image);
	char build_id[129];
	image_build_id(image, build_id, sizeof build_id);
	uint64_t sum = mix(object->function_count, path, text_length(path));
	sum = mix(sum, build_id, text_length(build_id));
	sum = mix(sum, symbols.entries, symbols.count * sizeof *symbols.entries);
	sum = mix(sum, symbols.strings, symbols.strings_size);
	for (struct sled_walk walk = { .object = object }; !*build_id && sled_walk_next(&walk);)
		sum = mix(sum, &(uint64_t){ walk.sled.address - object->bias }, sizeof(uint64_t));
	return sum;
}

static struct written_object {
	uint64_t identity;
	uint32_t first_id;
} * written_objects;
static uint32_t written_count, written_capacity;

void file_names_remember(uint64_t identity, uint32_t first_id)
{
	void *array =
		written_count < written_capacity
			? written_objects
			: sys_grow(written_objects, &written_capacity, sizeof *written_objects);
	if (!array)
		return;
	written_objects = array;
	written_objects[written_count++] = (struct written_object){ identity, first_id };
}

uint32_t file_names_recall(uint64_t identity)
{
	for (uint32_t i = written_count; i--;)
		if (written_objects[i].identity == identity)
			return written_objects[i].first_id;
	return 0;
}
