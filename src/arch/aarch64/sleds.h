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
 * change that the architecture allows while other cores run the code. */
#pragma once

#define A64_SLED_SIZE 32
#define A64_TAG_BEFORE_RETURN 16
#define A64_SPILL_SIZE 16
#define A64_SPILL_SCRATCH 0xa9bf47f0
#define A64_RELOAD_SCRATCH 0xa8c147f0
/* An event trampoline has a second entry this far before it, which pops x16. */
#define A64_FAR_ENTRY 8

#define A64_B 0x14000000
#define A64_BL 0x94000000
#define A64_RET 0xd65f03c0
#define A64_BTI_C 0xd503245f

#ifndef __ASSEMBLER__

#include "arch/common/instructions.h"

static inline uint32_t a64_branch(uint32_t opcode, uint64_t from, uint64_t to)
{
	return opcode | bit_field(to - from, 2, 26);
}

/* `opcode` is A64_B or A64_BL. */
static inline struct jump a64_branch_target(struct code code, uint32_t opcode)
{
	uint32_t word = code_word(code, 0);
	return (word & 0xfc000000) == opcode ? jump_to(code.address + sign_extend(word, 26) * 4)
					     : NO_JUMP;
}

#endif
