/* Writes the payload of a CHUNK_NAMES, which maps function ids to symbols and source lines. It
 * holds one object (a program or library), and then any number of that object's functions. */
#pragma once

#include "format/common.h"

/* Longer strings are cut, and further symbols of one function left out. */
enum { NAME_LENGTH_LIMIT = 32767, NAME_SYMBOL_LIMIT = 16 };

/* A chunk is full at NAMES_CHUNK_SIZE; the buffer has room for one more function. */
enum {
	NAMES_CHUNK_SIZE = 1 << 20,
	NAMES_BUFFER_SIZE = NAMES_CHUNK_SIZE + (NAME_SYMBOL_LIMIT + 2) * (NAME_LENGTH_LIMIT + 1),
};

struct named_object {
	uint32_t first_id, function_count;
	const char *path, *build_id;
};

struct named_function {
	uint32_t index; /* its id is first_id + index */
	uint64_t address;
	uint32_t frame_size, line;
	const char *file;
	uint32_t symbol_count;
	const char *symbols[NAME_SYMBOL_LIMIT];
};

static inline uint8_t *names_store_string(uint8_t *to, const char *text)
{
	for (size_t i = 0; text && text[i] && i < NAME_LENGTH_LIMIT; i++)
		*to++ = (uint8_t)text[i];
	*to++ = 0;
	return to;
}

static inline uint8_t *names_store_object(uint8_t *to, const struct named_object *object)
{
	to = store_varint(store_varint(to, object->first_id), object->function_count);
	return names_store_string(names_store_string(to, object->path), object->build_id);
}

static inline uint8_t *names_store_function(uint8_t *to, const struct named_function *function)
{
	to = store_varint(store_varint(to, function->index), function->address);
	to = store_varint(store_varint(to, function->frame_size), function->line);
	to = store_varint(names_store_string(to, function->file), function->symbol_count);
	for (uint32_t i = 0; i < function->symbol_count; i++)
		to = names_store_string(to, function->symbols[i]);
	return to;
}
