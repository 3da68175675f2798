/* Decides how the end of a tail call will be known. A reader could not tell whether it led to a
 * traced function, since the tail callee and the caller's next call both enter at the same stack
 * pointer. So the runtime follows the jump:
 *
 *   to a traced function    TAG_TAIL          that function's exit ends both calls
 *   to untraced code        TAG_TAIL_WATCHED  a return stub reports the end (return_stubs.h)
 *   if a stub could harm    TAG_TAIL_OUT      the next event shows whether the call is over
 *
 * Safe in a signal handler. */
#pragma once

#include "arch/port.h"
#include "format/slot.h"

/* Returns one of those kinds, or 0 if the jump will not be taken. */
enum tag_kind tails_classify(const struct registers *registers);
/* For an entry, and for the first event after a TAG_TAIL_OUT: notes what has become of the last
 * tail call into untraced code. */
void tails_settle(const struct registers *registers, bool is_entry);
