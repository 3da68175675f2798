/* A sled is a run of no-ops that the compiler leaves at a function's entry and exits, for a tracer
 * to patch. The compiler lists them in the section xray_instr_map. This reads the entries of that
 * list, for any word size and byte order. */
#pragma once

#include "format/common.h"

#define SLED_MAP_SECTION "xray_instr_map"

enum sled_kind {
	SLED_ENTRY,
	SLED_EXIT,
	SLED_TAIL,
	SLED_ENTRY_ARGUMENT,
	SLED_CUSTOM,
	SLED_TYPED,
	SLED_KIND_COUNT
};

/* Older entries hold absolute addresses. */
enum { SLED_VERSION_RELATIVE = 2 };

struct sled {
	uint64_t address, function;
	uint8_t kind; /* as the map claims it, so possibly out of range */
	uint8_t version;
	bool always;
};

/* How a map is encoded. An entry is four words. */
struct sled_layout {
	uint8_t word_size;
	bool big_endian;
	/* On 64-bit MIPS, GNU ld writes only the low half of a negative offset. */
	bool has_half_offsets;
};

static inline size_t sled_entry_size(struct sled_layout layout)
{
	return (size_t)4 * layout.word_size;
}

static inline uint64_t sled_word(struct sled_layout layout, const uint8_t *bytes)
{
	if (layout.word_size == 4)
		return layout.big_endian ? __builtin_bswap32(load_le32(bytes)) : load_le32(bytes);
	return layout.big_endian ? __builtin_bswap64(load_le64(bytes)) : load_le64(bytes);
}

static inline uint64_t sled_word_mask(struct sled_layout layout)
{
	return layout.word_size == 4 ? UINT32_MAX : UINT64_MAX;
}

static inline uint64_t sled_offset(struct sled_layout layout, uint64_t word)
{
	return !layout.has_half_offsets || word >> 32 ? word : (uint64_t)(int32_t)word;
}

/* Turns the offsets of the entry at `address` into addresses. */
static inline struct sled sled_resolve(struct sled_layout layout, struct sled sled,
				       uint64_t address)
{
	uint64_t mask = sled_word_mask(layout);
	sled.address = (sled_offset(layout, sled.address) + address) & mask;
	sled.function = (sled_offset(layout, sled.function) + address + layout.word_size) & mask;
	return sled;
}

/* Reads the entry that is loaded at `address`. */
static inline struct sled sled_parse(struct sled_layout layout, const uint8_t *entry,
				     uint64_t address)
{
	size_t word = layout.word_size;
	struct sled sled = { .address = sled_word(layout, entry),
			     .function = sled_word(layout, entry + word),
			     .kind = entry[2 * word],
			     .always = entry[2 * word + 1],
			     .version = entry[2 * word + 2] };
	return sled.version < SLED_VERSION_RELATIVE ? sled : sled_resolve(layout, sled, address);
}

static inline bool sled_is_entry(unsigned kind)
{
	return kind == SLED_ENTRY || kind == SLED_ENTRY_ARGUMENT;
}
