/* RISC-V sleds. Off, one is a "c.j" over the rest, which is "c.nop". On, it jumps to its end:
 *
 *   c.j; tag; trampoline's address, aligned; ...; auipc t0; load t0 from that address; jalr t0, t0
 *
 * t0 is the second link register: it holds no argument, result or tail call's target. Neither ra
 * nor sp changes, so the function's unwind tables stay right at every instruction. */
#pragma once

#include "arch/common/instructions.h"

enum { RISCV32_SLED_SIZE = 44, RISCV64_SLED_SIZE = 68, RISCV_TAG_OFFSET = 4 };
enum { RISCV_ZERO, RISCV_RA, RISCV_T0 = 5, RISCV_T1 };
enum { RISCV_LOAD = 0x03, RISCV_AUIPC = 0x17, RISCV_JALR = 0x67, RISCV_JAL = 0x6f };

/* An instruction with a destination, a source and a 12-bit immediate. */
static inline uint32_t riscv_instruction(uint32_t opcode, uint32_t to, uint32_t from,
					 uint64_t value)
{
	return bit_field(value, 0, 12) << 20 | from << 15 | to << 7 | opcode;
}

static inline uint32_t riscv_load_opcode(size_t word_size)
{
	return RISCV_LOAD | (word_size == 4 ? 2U : 3U) << 12;
}

static inline uint32_t riscv_jal(uint32_t link, uint64_t offset)
{
	return bit_field(offset, 20, 1) << 31 | bit_field(offset, 1, 10) << 21 |
	       bit_field(offset, 11, 1) << 20 | bit_field(offset, 12, 8) << 12 | link << 7 |
	       RISCV_JAL;
}

/* Where "auipc" and a next instruction that uses its result point together. */
static inline struct jump riscv_pair_target(struct code code)
{
	uint32_t first = code_word(code, 0), second = code_word(code, 1);
	if ((first & 0x7f) != RISCV_AUIPC || bit_field(first, 7, 5) != bit_field(second, 15, 5))
		return NO_JUMP;
	return jump_to(code.address + sign_extend(first & 0xfffff000, 32) +
		       sign_extend(second >> 20, 12));
}

/* A "jal", or "auipc" and "jalr", that leaves its return address in `link`. */
static inline struct jump riscv_direct_jump(struct code code, uint32_t link)
{
	uint32_t word = code_word(code, 0);
	if ((word & 0xfff) != (link << 7 | RISCV_JAL))
		return (code_word(code, 1) & 0x7fff) == (link << 7 | RISCV_JALR)
			       ? riscv_pair_target(code)
			       : NO_JUMP;
	uint32_t offset = bit_field(word, 31, 1) << 20 | bit_field(word, 21, 10) << 1 |
			  bit_field(word, 20, 1) << 11 | bit_field(word, 12, 8) << 12;
	return jump_to(code.address + sign_extend(offset, 21));
}
