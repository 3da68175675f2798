/* What a CPU's folder gives the runtime to see untraced code return. A port may leave it out: it
 * then has no returns.S, and its target.h does not define TARGET_SEES_RETURNS.
 *
 * A tail call's return address is replaced by that of a stub, which reports the return and goes
 * on to the address in the slot of the same number. A stub has no state, so exceptions, longjmp
 * and coroutines cannot put one out of step. The stubs' unwind table reads the slot too.
 * Assembly includes this file. */
#pragma once

#define RETURN_STUB_COUNT 65536
#define RETURN_STUB_SIZE 8
/* The last place in each group of this many holds what the group's stubs share, and is no stub. */
#define RETURN_STUB_GROUP 16

/* A trampoline may look up a stub, or a row of the runtime's tail cache, by itself. The first place
 * to try is given by the top bits of the address times this number, modulo 2^32. */
#define ADDRESS_HASH 0x61c88647
#define TAIL_CACHE_BITS 12

#ifndef __ASSEMBLER__

#include "arch/port.h"

extern const uint8_t return_stubs[RETURN_STUB_COUNT][RETURN_STUB_SIZE];
extern uintptr_t return_slots[RETURN_STUB_COUNT];

/* At the sled of an entry or a tail call. */
void port_set_return_address(const struct registers *registers, uintptr_t address);
/* Whether the CPU checks return addresses against a copy of its own. */
bool port_has_shadow_stack(void);
/* Whether this function's first instructions may read its return address. A guess that errs
 * towards true. */
bool port_reads_return_address(struct code function);

#endif
