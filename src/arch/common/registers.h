/* The part of target.h that is the same on every CPU whose calls leave the return address in a
 * register. Such a CPU's own target.h defines TARGET_STACK_POINTER, TARGET_LINK_REGISTER and
 * TARGET_FIRST_ARGUMENT as numbers of registers. Assembly includes this file too. */
#pragma once

/* Offsets in struct registers, and its size with room to keep the stack aligned. */
#define REGISTER(number) ((number)*__SIZEOF_POINTER__)
#define REGISTERS_FLAGS REGISTER(32)
#define REGISTERS_RESUME REGISTER(33)
#define REGISTERS_SIZE REGISTER(36)

#ifndef __ASSEMBLER__

#include "arch/arch.h"

/* The traced function's registers at the sled. Callee-saved ones may be left out. */
struct registers {
	uintptr_t general[32];
	uintptr_t flags;
	const uint8_t *resume; /* where the trampoline returns to */
	const uint8_t *sled, *tag;
};

/* Called by the trampoline. Fills in `sled` and `tag`, and calls sled_hit. */
void port_hit(struct registers *registers);

static inline bool target_local_swap(uintptr_t *place, uintptr_t expected, uintptr_t value)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	bool swapped = __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED,
						   __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return swapped;
}

#endif
