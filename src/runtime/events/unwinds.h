/* Records when a throw or a longjmp begins, and how far the stack was then unwound. The next
 * event's stack pointer usually shows which calls were left, but not when they were, and not if
 * untraced code makes the next call, as when a caught exception is destroyed. */
#pragma once

/* Call it as imports_redirect. The hooks are safe in a signal handler. */
void unwinds_hook(void);
