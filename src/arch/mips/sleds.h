/* MIPS sleds. Off, one is a "b" over the rest, which is nops. On:
 *
 *   b +24; nop; tag; ...; put the trampoline's address in at; push ra; jalr at; nop
 *
 * The trampoline pops ra. On o32 the compiler follows each sled with "addiu t9, t9, 52", which is
 * wrong wherever t9 matters, so the patch removes it. */
#pragma once

#define MIPS32_SLED_SIZE 48
#define MIPS64_SLED_SIZE 64
#define MIPS_TAG_OFFSET 8
#define MIPS_SPILL_SIZE 16

#ifndef __ASSEMBLER__

#include "arch/common/instructions.h"

enum { MIPS_AT = 1, MIPS_T9 = 25, MIPS_RA = 31, MIPS_JR = 8, MIPS_JALR = 9 };

#define MIPS_NOP 0
#define MIPS_J 0x08000000
#define MIPS_JAL 0x0c000000
/* "j" and "jal" stay within an aligned region of this size. */
#define MIPS_REGION UINT64_C(0x10000000)

static inline uint32_t mips_word(struct sled_layout layout, struct code code, size_t index)
{
	uint32_t word = code_word(code, index);
	return layout.big_endian ? __builtin_bswap32(word) : word;
}

/* Returns the end of what it wrote. */
static inline uint8_t *mips_store(struct sled_layout layout, uint8_t *to, uint32_t word)
{
	store_le32(to, layout.big_endian ? __builtin_bswap32(word) : word);
	return to + 4;
}

/* Writes "lui" and "ori", and for 64 bits two more of "dsll" and "ori". */
static inline uint8_t *mips_store_constant(struct sled_layout layout, uint8_t *to, uint32_t number,
					   uint64_t value)
{
	unsigned top = 8U * layout.word_size - 16;
	to = mips_store(layout, to, 0x3c000000 | number << 16 | bit_field(value, top, 16));
	for (unsigned low = top; low; low -= 16) {
		if (low != top)
			to = mips_store(layout, to, number << 16 | number << 11 | 16 << 6 | 0x38);
		to = mips_store(layout, to,
				0x34000000 | number << 21 | number << 16 |
					bit_field(value, low - 16, 16));
	}
	return to;
}

/* `opcode` is MIPS_J or MIPS_JAL. */
static inline struct jump mips_region_target(struct sled_layout layout, struct code code,
					     uint32_t opcode)
{
	uint32_t word = mips_word(layout, code, 0);
	if ((word & 0xfc000000) != opcode)
		return NO_JUMP;
	return jump_to(((code.address + 4) & -MIPS_REGION) | bit_field(word, 0, 26) << 2);
}

#endif
