/* ARM sleds, which are always in ARM state. Off, one is "b +28" and six nops. On:
 *
 *   b +12; trampoline's address; tag; push {ip, lr}; ldr ip, address; blx ip; pop {ip, lr}
 *
 * An exit sled comes before its return, which may be conditional and may pop registers. */
#pragma once

#define ARM_SLED_SIZE 28
#define ARM_TAG_OFFSET 8
#define ARM_RESUME_OFFSET 24
#define ARM_SPILL_SIZE 8

#define ARM_B 0x0a000000
#define ARM_BL 0x0b000000
#define ARM_BX_LR 0x012fff1e
#define ARM_ALWAYS 0xe0000000
#define ARM_CONDITION 0xf0000000

#ifndef __ASSEMBLER__

#include "arch/common/instructions.h"

static inline uint32_t arm_branch(uint64_t from, uint64_t to)
{
	return ARM_ALWAYS | ARM_B | bit_field(to - from - 8, 2, 24);
}

/* `opcode` is ARM_B or ARM_BL. */
static inline struct jump arm_branch_target(struct code code, uint32_t opcode)
{
	uint32_t word = code_word(code, 0), condition = word & ARM_CONDITION;
	if ((word & 0x0f000000) != opcode || condition > ARM_ALWAYS)
		return NO_JUMP;
	return (struct jump){ JUMP_DIRECT, condition != ARM_ALWAYS,
			      (uint32_t)(code.address + 8 + sign_extend(word, 24) * 4) };
}

/* The bytes that a return instruction takes off the stack. */
static inline uint32_t arm_bytes_popped(uint32_t word)
{
	uint32_t bytes = 0;
	if ((word & 0x0fff8000) == 0x08bd8000) /* pop {..., pc} */
		for (unsigned i = 0; i < 16; i++)
			bytes += 4 * bit_field(word, i, 1);
	else if ((word & 0x0ffff000) == 0x049df000) /* ldr pc, [sp], #bytes */
		bytes = bit_field(word, 0, 12);
	return bytes;
}

/* Whether the instruction runs, given the status register. */
static inline bool arm_condition_holds(uint32_t word, uint32_t status)
{
	bool negative = bit_field(status, 31, 1), zero = bit_field(status, 30, 1);
	bool carry = bit_field(status, 29, 1), overflow = bit_field(status, 28, 1);
	const bool tests[] = { zero,
			       carry,
			       negative,
			       overflow,
			       carry && !zero,
			       negative == overflow,
			       !zero && negative == overflow,
			       true };
	return word >= ARM_ALWAYS || tests[word >> 29] != bit_field(word, 28, 1);
}

#endif
