/* AArch64 sleds, as the decoder and the trampolines both know them. Off, one is "b +32" and seven
 * nops. On, its first word branches to its last ones:
 *
 *   word   usually                  before a jump that needs x16 or x17
 *    3                              tag
 *    4     tag                      stp x16, x17, [sp, #-16]!
 *    5                              mov x17, x30
 *    6     mov x17, x30             bl trampoline
 *    7     bl trampoline            ldp x16, x17, [sp], #16
 *
 * Any call may change x16 and x17. The trampoline puts x30 back before it returns, so in the usual
 * form the function's unwind tables stay right at every instruction. One branch for another is a
 * change that the architecture allows while other cores run the code.
 *
 * Deep inside a very large program no island is in reach. The "bl" then leads to the sled's own
 * words from 1 on, which make a longer jump. */
#pragma once

#define A64_SLED_SIZE 32
#define A64_REACH (128 << 20)
#define A64_TAG_BEFORE_RETURN 16
#define A64_SPILL_SIZE 16
#define A64_SPILL_SCRATCH 0xa9bf47f0
#define A64_RELOAD_SCRATCH 0xa8c147f0
/* An event trampoline has a second entry this far before it, which pops x16. */
#define A64_FAR_ENTRY 8

#define A64_B 0x14000000
#define A64_BL 0x94000000
#define A64_BR 0xd61f0000
#define A64_NOP 0xd503201f
#define A64_ADRP 0x90000000
#define A64_ADD 0x91000000
#define A64_RET 0xd65f03c0
#define A64_BTI_C 0xd503245f

#ifndef __ASSEMBLER__

#include "arch/common/instructions.h"

static inline uint32_t a64_branch(uint32_t opcode, uint64_t from, uint64_t to)
{
	return opcode | bit_field(to - from, 2, 26);
}

/* A no-op on any CPU that lacks the feature which gives it a meaning. */
static inline bool a64_is_hint(uint32_t word)
{
	return (word & ~0xfe0U) == A64_NOP;
}

/* "retaa" or "retab" */
static inline bool a64_returns_signed(uint32_t word)
{
	return (word & ~0x400U) == 0xd65f0bff;
}

/* "adrp", which reaches 4 GB. */
static inline uint32_t a64_load_page(uint32_t number, uint64_t from, uint64_t to)
{
	uint64_t pages = (to >> 12) - (from >> 12);
	return A64_ADRP | bit_field(pages, 0, 2) << 29 | bit_field(pages, 2, 19) << 5 | number;
}

/* Of "adr" in bytes, and of "adrp" in pages. */
static inline uint64_t a64_address_distance(uint32_t word)
{
	return sign_extend(bit_field(word, 5, 19) << 2 | bit_field(word, 29, 2), 21);
}

static inline uint64_t a64_page_of(uint32_t adrp, uint64_t address)
{
	return ((address >> 12) + a64_address_distance(adrp)) << 12;
}

/* The "add" that completes an address after a64_load_page. */
static inline uint32_t a64_add_offset(uint32_t number, uint64_t address)
{
	return A64_ADD | bit_field(address, 0, 12) << 10 | number << 5 | number;
}

/* `opcode` is A64_B or A64_BL. */
static inline struct jump a64_branch_target(struct code code, uint32_t opcode)
{
	uint32_t word = code_word(code, 0);
	return (word & 0xfc000000) == opcode ? jump_to(code.address + sign_extend(word, 26) * 4)
					     : NO_JUMP;
}

#endif
