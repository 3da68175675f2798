/* Follows the names that threads get after their first event. A thread notes its own name when it
 * starts and ends, but one that is still alive when the process ends does not get to do the latter.
 * Not for a signal handler. */
#pragma once

/* Hooks the functions that name a thread. Call it as imports_redirect. */
void thread_names_hook(void);
/* Notes the name of every thread, for those that were named in a way that is not hooked. */
void thread_names_note_all(void);
