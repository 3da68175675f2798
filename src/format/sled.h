/* The compiler's list of sleds, in the section xray_instr_map. */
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
	if (sled.version >= 2) {
		uint64_t mask = UINT64_MAX >> (64 - 8 * word);
		sled.address = (sled.address + address) & mask;
		sled.function = (sled.function + address + word) & mask;
	}
	return sled;
}

static inline bool sled_is_entry(unsigned kind)
{
	return kind == SLED_ENTRY || kind == SLED_ENTRY_ARGUMENT;
}
