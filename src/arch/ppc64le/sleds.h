/* ppc64le sleds. Off, an entry is "b +28". An exit is its return or tail call, which comes again
 * as word 7. On:
 *
 *   b +16; nop; tag; unused; mflr r0; bl trampoline; mtlr r0
 *
 * This replaces the call that the compiler put there: from a library, that one would go through a
 * stub that overwrites the caller's saved TOC pointer. */
#pragma once

#include "arch/common/instructions.h"

enum { PPC_SLED_SIZE = 28, PPC_TAG_OFFSET = 8, PPC_RESUME_OFFSET = 24 };

#define PPC_B 0x48000000
#define PPC_BL 0x48000001
#define PPC_BLR 0x4e800020
#define PPC_MFLR_R0 0x7c0802a6
#define PPC_MTLR_R0 0x7c0803a6
#define PPC_REACH (32 << 20)

static inline uint32_t ppc_branch(uint32_t opcode, uint64_t from, uint64_t to)
{
	return opcode | bit_field(to - from, 0, 26);
}

/* `opcode` is PPC_B or PPC_BL. */
static inline struct jump ppc_branch_target(struct code code, uint32_t opcode)
{
	uint32_t word = code_word(code, 0);
	return (word & 0xfc000003) == opcode ? jump_to(code.address + sign_extend(word & ~3U, 26))
					     : NO_JUMP;
}
