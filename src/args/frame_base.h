/* LLVM describes an argument on the stack from a frame base, a register as it is after the
 * prologue. The unwind table says how far that is from the caller's frame, where the arguments are.
 */
#pragma once

#include "args/die.h"
#include "object/binary.h"

struct frame_base {
	bool known;
	uint64_t dwarf_register; /* UINT64_MAX if it is the canonical frame address itself */
	int64_t distance;        /* from there up to the arguments on the stack */
};

/* `table` may be NULL. `address` is the function's at link time. */
struct frame_base frame_base_of(Dwarf_CFI *table, Dwarf_Die *function, uint64_t address);
