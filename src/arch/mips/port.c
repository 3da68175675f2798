/* The runtime's MIPS port: finds the sled that called a trampoline, and writes the jumps for
 * islands and hooks. common/link_register.c has the rest of arch/port.h. */
#include "arch/port.h"

#include <asm/cachectl.h>

#include "arch/mips/sleds.h"

enum { SLED_SIZE = sizeof(void *) == 4 ? MIPS32_SLED_SIZE : MIPS64_SLED_SIZE };

void port_hit(struct registers *registers)
{
	registers->sled = registers->resume - SLED_SIZE;
	registers->tag = registers->sled + MIPS_TAG_OFFSET;
	sled_hit(registers);
}

/* A delay slot lies between a call and its return address. */
struct jump port_call_before(struct code code)
{
	return mips_region_target(TARGET_OPS.layout, code, MIPS_JAL);
}

/* A function finds its GOT from its own address in t9. */
void port_write_jump(uint8_t *to, void (*target)(void))
{
	to = mips_store_constant(TARGET_OPS.layout, to, MIPS_T9, (uintptr_t)target);
	to = mips_store(TARGET_OPS.layout, to, MIPS_T9 << 21 | MIPS_JALR);
	mips_store(TARGET_OPS.layout, to, MIPS_NOP);
}

void port_flush_code(const uint8_t *start, size_t size)
{
	target_syscall(SYS_cacheflush, (long)start, (long)size, BCACHE, 0, 0, 0);
}

bool port_plan_hook(struct code function, uintptr_t target, struct patch *out)
{
	struct sled_layout layout = TARGET_OPS.layout;
	patch_begin(function, 4, out);
	mips_store(layout, out->on, MIPS_J | bit_field(target, 2, 26));
	return mips_word(layout, function, 0) == ((uint32_t)MIPS_RA << 21 | MIPS_JR) &&
	       mips_word(layout, function, 1) == MIPS_NOP &&
	       ((function.address + 4) ^ target) < MIPS_REGION;
}
