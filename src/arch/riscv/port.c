/* The runtime's RISC-V port: finds the sled that called a trampoline, and writes the jumps for
 * islands and hooks. common/link_register.c has the rest of arch/port.h. */
#include "arch/port.h"

#include <sys/syscall.h>

#include "arch/riscv/sleds.h"

enum { JAL_REACH = 1 << 20, ADDRESS_OFFSET = 16 };

void port_hit(struct registers *registers)
{
	registers->sled = registers->resume - RISCV64_SLED_SIZE;
	registers->tag = registers->sled + RISCV_TAG_OFFSET;
	sled_hit(registers);
}

struct jump port_call_before(struct code code)
{
	struct jump near = riscv_direct_jump(code_skip(code, PORT_CALL_SIZE - 4), RISCV_RA);
	if (near.kind != JUMP_NONE && (code_word(code, 1) & 0x7f) == RISCV_JAL)
		return near;
	return (code_word(code, 0) & 0x7f) == RISCV_AUIPC ? riscv_direct_jump(code, RISCV_RA)
							  : NO_JUMP;
}

void port_write_jump(uint8_t *to, void (*target)(void))
{
	STORE_WORDS(to, RISCV_T1 << 7 | RISCV_AUIPC,
		    riscv_instruction(riscv_load_opcode(8), RISCV_T1, RISCV_T1, ADDRESS_OFFSET),
		    riscv_instruction(RISCV_JALR, RISCV_ZERO, RISCV_T1, 0));
	store_le64(to + ADDRESS_OFFSET, (uintptr_t)target);
}

/* "fence.i" would serve this core alone. */
void port_flush_code(const uint8_t *start, size_t size)
{
	target_syscall(SYS_riscv_flush_icache, (long)start, (long)(start + size), 0, 0, 0, 0);
}

/* The loader's constants lie among its code, but none will match all 32 bits of such a call. */
bool port_redirect_calls(uint8_t *text, size_t size, uintptr_t function, uintptr_t target)
{
	bool found = false;
	for (size_t at = 0; at + 4 <= size; at += 2) {
		struct code code = { text + at, size - at, (uintptr_t)text + at };
		for (uint32_t link = RISCV_ZERO; link <= RISCV_RA; link++) {
			if (riscv_direct_jump(code, link).target != function)
				continue;
			uint8_t *jump = text + at + ((text[at] & 0x7f) == RISCV_AUIPC ? 4 : 0);
			if (target - (uintptr_t)jump >= JAL_REACH)
				return false;
			store_le32(jump, riscv_jal(link, target - (uintptr_t)jump));
			found = true;
		}
	}
	return found;
}
