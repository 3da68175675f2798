/* `--exact-tails`: records when a tail call into untraced code returns, by replacing its return
 * address with that of a stub. arch/returns.h describes the stubs. All but exact_tails_start is
 * safe in a signal handler. */
#pragma once

#include "arch/port.h"

extern bool exact_tails_on;

void exact_tails_start(void);
/* Makes the tail call after this sled report its return. It jumps to `target`, or through
 * `unbound_slot` if the loader has yet to bind that. Returns the new return address. */
uintptr_t exact_tails_watch(const struct registers *registers, uintptr_t target,
			    const uintptr_t *unbound_slot);
bool exact_tails_is_stub(uintptr_t address);
