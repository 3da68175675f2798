/* Records how far a catch or a longjmp has unwound the stack. The next event's stack pointer
 * usually shows that, but not if untraced code makes the next call, as when a caught exception is
 * destroyed. */
#pragma once

/* Not safe in a signal handler; the hooks are, afterwards. */
void unwinds_start(void);
