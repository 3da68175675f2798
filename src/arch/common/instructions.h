/* Helpers for each CPU's sleds.c: reading instruction words within bounds, describing jumps, and
 * building a patch. */
#pragma once

#include "arch/arch.h"

#define NO_JUMP ((struct jump){ JUMP_NONE, false, 0 })

/* How far past the entry sled a prologue is looked for. */
enum { PROLOGUE_SIZE_LIMIT = 96 };

static inline struct code code_skip(struct code code, size_t count)
{
	count = MIN(count, code.size);
	return (struct code){ code.bytes + count, code.size - count, code.address + count };
}

/* The little-endian word with that index, or 0 past the end. */
static inline uint32_t code_word(struct code code, size_t index)
{
	return code.size >= 4 * index + 4 ? load_le32(code.bytes + 4 * index) : 0;
}

static inline uint32_t bit_field(uint64_t word, unsigned lowest, unsigned width)
{
	return (uint32_t)(word >> lowest & ((UINT64_C(1) << width) - 1));
}

static inline uint64_t sign_extend(uint64_t value, unsigned width)
{
	return (uint64_t)((int64_t)(value << (64 - width)) >> (64 - width));
}

static inline struct jump jump_to(uint64_t target)
{
	return (struct jump){ JUMP_DIRECT, false, target };
}

static inline struct jump jump_through(uint64_t slot)
{
	return (struct jump){ JUMP_SLOT, false, slot };
}

static inline struct jump jump_by_register(unsigned number)
{
	return (struct jump){ JUMP_COMPUTED, false, number };
}

/* Keeps only an unconditional jump with a fixed target, as a linker's stub has. */
static inline struct jump jump_if_fixed(struct jump jump)
{
	return jump.kind == JUMP_COMPUTED || jump.conditional ? NO_JUMP : jump;
}

/* `jump` is what follows the sled. If there is one, an exit is a tail call, whatever the map says.
 * False for event sleds, which only some CPUs have. */
static inline bool shape_from_jump(enum sled_kind map_kind, struct jump jump,
				   struct sled_shape *out)
{
	*out = (struct sled_shape){ .kind = map_kind };
	if ((map_kind == SLED_EXIT || map_kind == SLED_TAIL) && jump.kind != JUMP_NONE)
		*out = (struct sled_shape){ SLED_TAIL, jump };
	return map_kind <= SLED_ENTRY_ARGUMENT;
}

/* Starts a patch from the sled's present bytes, with the first word as its head. */
static inline void patch_begin(struct code sled, size_t size, struct patch *out)
{
	*out = (struct patch){ .size = (uint8_t)size, .head_size = 4 };
	for (size_t i = 0; i < size; i++)
		out->on[i] = sled.bytes[i];
}

static inline void words_store(uint8_t *to, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		store_le32(to + 4 * i, words[i]);
}

/* Stores little-endian words. */
#define STORE_WORDS(to, ...)                                                                       \
	words_store(to, (const uint32_t[]){ __VA_ARGS__ },                                         \
		    sizeof((const uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t))
