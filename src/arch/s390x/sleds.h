/* s390x sleds. Only a halfword is sure to be aligned, so that is the switch.
 *
 *           off              on
 *   entry   j +18; ...       jnop; nopr; llilf r1, tag; brasl r0, trampoline
 *   exit    br r14; ...      nopr; llilf r1, tag; brasl r0, trampoline; br r14
 *
 * r0 and r1 are free where a function starts and ends. The compiler's own branch out of an exit
 * sled is replaced, so it does not matter that it reaches only 64 KiB. */
#pragma once

#include "arch/common/instructions.h"

enum { S390_ENTRY_SIZE = 18, S390_EXIT_SIZE = 16, S390_LONG_SIZE = 6, S390_TAG_BEFORE_RETURN = 10 };
enum { S390_NOPR = 0x0700, S390_BR_R14 = 0x07fe, S390_JG = 0xc0f4, S390_BRASL_R14 = 0xc0e5 };

#define S390_REACH UINT32_MAX

/* `size` big-endian bytes, or 0 past the end. */
static inline uint32_t s390_load(struct code code, size_t offset, size_t size)
{
	uint32_t value = 0;
	for (size_t i = 0; i < size && offset + size <= code.size; i++)
		value = value << 8 | code.bytes[offset + i];
	return value;
}

static inline void s390_store_halfword(uint8_t *to, uint32_t value)
{
	to[0] = (uint8_t)(value >> 8);
	to[1] = (uint8_t)value;
}

static inline void s390_store_long(uint8_t *to, uint32_t opcode, uint32_t operand)
{
	s390_store_halfword(to, opcode);
	store_le32(to + 2, __builtin_bswap32(operand));
}

static inline uint32_t s390_distance(uint64_t from, uint64_t to)
{
	return bit_field(to - from, 1, 32);
}

/* `opcode` is S390_JG or S390_BRASL_R14. */
static inline struct jump s390_branch_target(struct code code, uint32_t opcode)
{
	if (code.size < S390_LONG_SIZE || s390_load(code, 0, 2) != opcode)
		return NO_JUMP;
	return jump_to(code.address + 2 * sign_extend(s390_load(code, 2, 4), 32));
}
