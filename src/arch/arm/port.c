/* The runtime's ARM port: finds the sled that called a trampoline, and writes the jumps for islands
 * and hooks. common/link_register.c has the rest of arch/port.h. */
#include "arch/port.h"

#include <asm/unistd.h>

#include "arch/arm/sleds.h"
#include "format/slot.h"

#define THUMB_RETURN_AND_NOP 0xbf004770
#define THUMB_LOAD_PC 0xf000f8df /* ldr.w pc, [pc, #0] */
#define LOAD_PC 0xe51ff004       /* ldr pc, [pc, #-4] */

enum { ARM_STATE_JUMP = 8 };

void port_hit(struct registers *registers)
{
	registers->sled = registers->resume - ARM_RESUME_OFFSET;
	registers->tag = registers->sled + ARM_TAG_OFFSET;
	enum tag_kind kind = tag_kind(port_tag(registers));
	if (kind != TAG_ENTRY && kind != TAG_ENTRY_ARGUMENT) {
		uint32_t next = load_le32(registers->sled + ARM_SLED_SIZE);
		if (!arm_condition_holds(next, registers->flags))
			return;
		registers->general[TARGET_STACK_POINTER] += arm_bytes_popped(next);
	}
	sled_hit(registers);
}

/* A Thumb caller's return address is odd, and has no sleds around it. */
struct jump port_call_before(struct code code)
{
	return code.address % 4 ? NO_JUMP
				: arm_branch_target(code_skip(code, PORT_CALL_SIZE - 4), ARM_BL);
}

/* One jump for Thumb state, then one for ARM state. */
void port_write_jump(uint8_t *to, void (*target)(void))
{
	STORE_WORDS(to, THUMB_LOAD_PC, (uintptr_t)target, LOAD_PC, (uintptr_t)target);
}

void port_flush_code(const uint8_t *start, size_t size)
{
	target_syscall(__ARM_NR_cacheflush, (long)start, (long)(start + size), 0, 0, 0, 0);
}

/* "b.w" */
static uint32_t thumb_branch(uint64_t from, uint64_t to)
{
	uint64_t offset = to - from - 4;
	uint32_t sign = bit_field(offset, 24, 1);
	uint32_t first = 0xf000 | sign << 10 | bit_field(offset, 12, 10);
	uint32_t second = 0x9000 | (bit_field(~offset, 23, 1) ^ sign) << 13 |
			  (bit_field(~offset, 22, 1) ^ sign) << 11 | bit_field(offset, 1, 11);
	return second << 16 | first;
}

bool port_plan_hook(struct code function, uintptr_t target, struct patch *out)
{
	bool is_thumb = function.address & 1;
	patch_begin(function, 4, out);
	store_le32(out->on, is_thumb ? thumb_branch(function.address - 1, target)
				     : arm_branch(function.address, target + ARM_STATE_JUMP));
	return code_word(function, 0) == (is_thumb ? THUMB_RETURN_AND_NOP : ARM_ALWAYS | ARM_BX_LR);
}
