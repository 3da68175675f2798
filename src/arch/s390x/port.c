/* The runtime's s390x port: finds the sled that called a trampoline, and writes the jumps for
 * islands and hooks. common/link_register.c has the rest of arch/port.h. */
#include "arch/port.h"

#include "arch/common/capabilities.h"
#include "arch/s390x/sleds.h"
#include "format/slot.h"

enum { LGRL_R1 = 0xc418, BR_R1 = 0x07f1, PADDING = 0x0707, ADDRESS_OFFSET = 8 };

bool s390_has_vectors;

void port_start(void)
{
	s390_has_vectors = __getauxval(AT_HWCAP) & HWCAP_S390_VX;
}

void port_hit(struct registers *registers)
{
	registers->tag = registers->resume - S390_TAG_BEFORE_RETURN;
	bool is_exit = tag_kind(port_tag(registers)) == TAG_EXIT;
	registers->sled = registers->resume - (is_exit ? S390_EXIT_SIZE - 2 : S390_ENTRY_SIZE);
	sled_hit(registers);
}

struct jump port_call_before(struct code code)
{
	return s390_branch_target(code_skip(code, PORT_CALL_SIZE - S390_LONG_SIZE), S390_BRASL_R14);
}

void port_write_jump(uint8_t *to, void (*target)(void))
{
	s390_store_long(to, LGRL_R1, s390_distance(0, ADDRESS_OFFSET));
	s390_store_halfword(to + S390_LONG_SIZE, BR_R1);
	__builtin_memcpy(to + ADDRESS_OFFSET, &target, sizeof target);
}

void port_flush_code(const uint8_t *start, size_t size)
{
	__builtin___clear_cache((char *)start, (char *)start + size);
}

bool port_plan_hook(struct code function, uintptr_t target, struct patch *out)
{
	patch_begin(function, S390_LONG_SIZE, out);
	s390_store_long(out->on, S390_JG, s390_distance(function.address, target));
	return s390_load(function, 0, 2) == S390_BR_R14 && s390_load(function, 2, 2) == PADDING &&
	       s390_load(function, 4, 2) == PADDING;
}
