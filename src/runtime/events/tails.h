/* Whether a tail call leads to a traced function. The stack pointer cannot tell: a tail callee
 * and the caller's next call both enter at the same one. Safe in a signal handler. */
#pragma once

#include "arch/port.h"
#include "format/slot.h"

/* Direct tail calls that were seen to end in untraced code; the trampolines read this. */
extern uintptr_t known_tails_out[KNOWN_TAILS_MASK + 1];

/* TAG_TAIL, TAG_TAIL_OUT, or 0 if the jump will not be taken. */
enum tag_kind tails_classify(const struct registers *registers);
/* Takes a function for untraced until tails_forget. */
void tails_avoid(uintptr_t function);
/* Call this when an object goes, or sleds have been switched. */
void tails_forget(void);
/* For the first event after a TAG_TAIL_OUT: notes what can be proven about that call. */
void tails_settle(const struct registers *registers, bool is_entry);
