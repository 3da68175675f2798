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
#define A64_SPILLED_FROM 20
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
#define A64_SIGN 0xd503233f /* paciasp */
#define A64_RET 0xd65f03c0
#define A64_BTI_C 0xd503245f

#ifndef __ASSEMBLER__

#include "arch/common/instructions.h"
#include "format/plan.h"

/* FIXUP_DISTANCE is of any one instruction. This is of an "adrp" and the "add" after it. */
enum { A64_FIXUP_ADDRESS = FIXUP_DISTANCE + 1 };

static inline uint32_t a64_branch(uint32_t opcode, uint64_t from, uint64_t to)
{
	return opcode | bit_field(to - from, 2, 26);
}

/* A no-op on any CPU that lacks the feature which gives it a meaning. */
static inline bool a64_is_hint(uint32_t word)
{
	return (word & ~0xfe0U) == A64_NOP;
}

/* Indirect calls may arrive at a "bti", and at a "paciasp" or "pacibsp". */
static inline bool a64_is_landing(uint32_t word)
{
	return (word & ~0xc0U) == (A64_BTI_C & ~0xc0U) || (word & ~0x40U) == A64_SIGN;
}

/* A jump through x16 or x17, or one that authenticates its target and may use either for that. */
static inline bool a64_needs_scratch(uint32_t word)
{
	return (word & ~0x20U) == (A64_BR | 16 << 5) || (word & 0xfefff800) == 0xd61f0800;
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

/* "b" or "bl" */
static inline bool a64_is_far_branch(uint32_t word)
{
	return (word & 0x7c000000) == A64_B;
}

static inline bool a64_is_flag_branch(uint32_t word)
{
	return (word & 0xff000000) == 0x54000000;
}

/* The width of a conditional branch's distance, which starts at bit 5; or 0 for anything else. */
static inline unsigned a64_conditional_width(uint32_t word)
{
	if ((word & 0x7e000000) == 0x36000000)
		return 14;
	return a64_is_flag_branch(word) || (word & 0x7e000000) == 0x34000000 ? 19 : 0;
}

static inline uint32_t a64_with_distance(uint32_t branch, uint64_t distance)
{
	unsigned width = a64_conditional_width(branch);
	return (branch & ~(((1U << width) - 1) << 5)) | bit_field(distance, 2, width) << 5;
}

/* `opcode` is A64_B or A64_BL. */
static inline struct jump a64_branch_target(struct code code, uint32_t opcode)
{
	uint32_t word = code_word(code, 0);
	return (word & 0xfc000000) == opcode ? jump_to(code.address + sign_extend(word, 26) * 4)
					     : NO_JUMP;
}

#endif
