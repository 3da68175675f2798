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

void file_names_write(const struct object *object, const struct image *image, const char *path)
{
	struct symbols_by_address table = { .symbols = image_symbols(image) };
	size_t size = NAMES_BUFFER_SIZE + 2 * (table.symbols.count + 1) * sizeof(uint32_t);
	uint8_t *buffer = sys_allocate(size);
	if (!buffer)
		return;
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
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);) {
		if (walk.function == named)
			continue;
		named = walk.function;
		struct named_function function = name_function(&table, &walk);
		end = names_store_function(end, &function);
		if (end - buffer >= NAMES_CHUNK_SIZE || named == object->function_count) {
			BLOCK_SIGNALS_IN_SCOPE();
			output_append((struct chunk_header){ .type = CHUNK_NAMES }, buffer,
				      (size_t)(end - buffer));
			end = first;
		}
	}
	sys_unmap(buffer, size);
}
