/* Sees the true end of a tail call into untraced code, if the environment asks for that.
 * arch/returns.h says how. All but the start is safe in a signal handler. */
#pragma once

#include "arch/port.h"

extern bool exact_tails_on;

void exact_tails_start(void);
/* Arranges for the jump after this sled to report its return. The jump goes to `target`, or if the
 * loader has yet to bind it, through `unbound_slot`. Returns the return address from now on. */
uintptr_t exact_tails_watch(const struct registers *registers, uintptr_t target,
			    const uintptr_t *unbound_slot);
bool exact_tails_is_stub(uintptr_t address);
