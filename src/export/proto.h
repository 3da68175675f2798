/* Encodes protocol buffers for Perfetto and pprof, which need only varints and length-prefixed
 * bytes. The `put` functions write into reserved memory, for hot paths. The `add` functions append
 * to a message that is built in a byte_vec. */
#pragma once

#include "base/memory.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, PROTO_FIELD_LIMIT = 2 + VARINT_MAX_SIZE };

static ALWAYS_INLINE uint8_t *proto_put_number(uint8_t *to, uint32_t field, uint64_t value)
{
	return store_varint(store_varint(to, field << 3 | WIRE_VARINT), value);
}

static ALWAYS_INLINE uint8_t *proto_put_length(uint8_t *to, uint32_t field, size_t length)
{
	return store_varint(store_varint(to, field << 3 | WIRE_BYTES), length);
}

/* Begins a message of less than 128 bytes, and returns where its fields go. */
static ALWAYS_INLINE uint8_t *proto_put_short(uint8_t *to, uint32_t field)
{
	return proto_put_length(to, field, 0);
}

static ALWAYS_INLINE void proto_end_short(uint8_t *fields, const uint8_t *end)
{
	fields[-1] = (uint8_t)(end - fields);
}

void proto_add_number(byte_vec *message, uint32_t field, uint64_t value);
void proto_add_bytes(byte_vec *message, uint32_t field, const void *data, size_t size);
/* Escapes control characters and bytes that are not UTF-8. */
void proto_add_text(byte_vec *message, uint32_t field, const char *text);
/* Empties `inner`, so that it can be filled again. */
void proto_add_message(byte_vec *message, uint32_t field, byte_vec *inner);
