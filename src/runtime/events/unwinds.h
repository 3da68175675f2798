/* Records how far a catch or a longjmp has unwound the stack. The next event's stack pointer
 * usually shows that, but not if untraced code makes the next call, as when a caught exception is
 * destroyed. */
#pragma once

/* Call it as imports_redirect. The hooks are safe in a signal handler. */
void unwinds_hook(void);
