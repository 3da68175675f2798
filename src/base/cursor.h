/* A bounds-checked reader of bytes in memory, through which all bytes from files pass. A read past
 * the end returns zeros and sets `overrun`, which stays set, so a decoder need only test it once
 * for each record. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *data;
	size_t size, pos;
	bool big_endian, overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .data = data, .size = size };
}

static inline bool cursor_more(const struct cursor *c)
{
	return !c->overrun && c->pos < c->size;
}

/* Returns the next `count` bytes, or NULL on overrun. */
static inline const uint8_t *cursor_bytes(struct cursor *c, uint64_t count)
{
	if (c->overrun || count > c->size - c->pos) {
		c->overrun = true;
		return NULL;
	}
	c->pos += (size_t)count;
	return c->data + c->pos - count;
}

/* `width` is 1 to 8. */
static inline uint64_t cursor_uint(struct cursor *c, size_t width)
{
	const uint8_t *bytes = cursor_bytes(c, width);
	uint64_t value = 0;
	for (size_t i = 0; bytes && i < width; i++)
		value = value << 8 | bytes[c->big_endian ? i : width - 1 - i];
	return value;
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && c->pos < c->size; shift += 7) {
		uint8_t byte = c->data[c->pos++];
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	c->overrun = true;
	return 0;
}

/* Returns a pointer to the NUL-terminated string at the cursor, or "" on overrun. */
static inline const char *cursor_string(struct cursor *c)
{
	size_t left = c->size - c->pos;
	size_t length = left ? strnlen((const char *)c->data + c->pos, left) : 0;
	const uint8_t *bytes = cursor_bytes(c, (uint64_t)length + 1);
	return bytes ? (const char *)bytes : "";
}
