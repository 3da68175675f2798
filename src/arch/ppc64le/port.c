/* The runtime's ppc64le port: finds the sled that called a trampoline, and writes the jumps for
 * islands and hooks. common/link_register.c has the rest of arch/port.h. */
#include "arch/port.h"

#include "arch/ppc64le/sleds.h"

#define MTCTR_R12 0x7d8903a6
#define BCTR 0x4e800420
#define BCTRL 0x4e800421
#define SAVE_R0 0xf8010010    /* std r0, 16(r1) */
#define RELOAD_R0 0xe8010010  /* ld r0, 16(r1) */
#define PUSH_FRAME 0xf821ffe1 /* stdu r1, -32(r1) */
#define POP_FRAME 0x38210020  /* addi r1, r1, 32 */
#define SAVE_R2 0xf8410018    /* std r2, 24(r1) */
#define RELOAD_R2 0xe8410018  /* ld r2, 24(r1) */

enum { SMALLEST_CACHE_LINE = 32, ADDRESS_SIZE = 24 };

void port_hit(struct registers *registers)
{
	registers->sled = registers->resume - PPC_RESUME_OFFSET;
	registers->tag = registers->sled + PPC_TAG_OFFSET;
	sled_hit(registers);
}

struct jump port_call_before(struct code code)
{
	return ppc_branch_target(code_skip(code, PORT_CALL_SIZE - 4), PPC_BL);
}

/* Puts the address in r12 and in the count register: lis, ori, sldi, oris, ori, mtctr. */
static uint8_t *write_address(uint8_t *to, uintptr_t address)
{
	STORE_WORDS(to, 0x3d800000 | bit_field(address, 48, 16),
		    0x618c0000 | bit_field(address, 32, 16), 0x798c07c6,
		    0x658c0000 | bit_field(address, 16, 16), 0x618c0000 | bit_field(address, 0, 16),
		    MTCTR_R12);
	return to + ADDRESS_SIZE;
}

/* A hook is C code and changes r2, so the jump to one preserves r2 for the caller. */
void port_write_jump(uint8_t *to, void (*target)(void))
{
	if (target == trampoline_general) {
		STORE_WORDS(write_address(to, (uintptr_t)target), BCTR);
		return;
	}
	STORE_WORDS(write_address(to, (uintptr_t)target), PPC_MFLR_R0, SAVE_R0, PUSH_FRAME, SAVE_R2,
		    BCTRL, RELOAD_R2, POP_FRAME, RELOAD_R0, PPC_MTLR_R0, PPC_BLR);
}

/* gcc's __builtin___clear_cache does nothing on this CPU. */
void port_flush_code(const uint8_t *start, size_t size)
{
	uintptr_t first = (uintptr_t)start & -(uintptr_t)SMALLEST_CACHE_LINE;
	for (uintptr_t at = first; at < (uintptr_t)start + size; at += SMALLEST_CACHE_LINE)
		__asm__ volatile("dcbst 0, %0" : : "r"(at) : "memory");
	__asm__ volatile("sync" : : : "memory");
	for (uintptr_t at = first; at < (uintptr_t)start + size; at += SMALLEST_CACHE_LINE)
		__asm__ volatile("icbi 0, %0" : : "r"(at) : "memory");
	__asm__ volatile("sync; isync" : : : "memory");
}

bool port_plan_hook(struct code function, uintptr_t target, struct patch *out)
{
	patch_begin(function, 4, out);
	store_le32(out->on, ppc_branch(PPC_B, function.address, target));
	return code_word(function, 0) == PPC_BLR;
}
