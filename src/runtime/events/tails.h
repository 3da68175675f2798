/* Works out whether a tail call leads to a traced function. A reader could not tell: the tail
 * callee and the caller's next call both enter at the same stack pointer. So the runtime follows
 * the jump, and if that leads to untraced code, checks at the next event whether the call has
 * returned. Safe in a signal handler. */
#pragma once

#include "arch/port.h"
#include "format/slot.h"

/* TAG_TAIL, TAG_TAIL_OUT, or 0 if the jump will not be taken. */
enum tag_kind tails_classify(const struct registers *registers);
/* For the first event after a TAG_TAIL_OUT: notes what can be proven about that call. */
void tails_settle(const struct registers *registers, bool is_entry);
