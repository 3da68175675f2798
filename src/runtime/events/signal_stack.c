/* Replaces sigaltstack, in order to record where a thread's signal handlers will run. Readers can
 * then tell their frames from those on the thread's own stack. Safe in a signal handler. */
#include <signal.h>

#include "runtime/events/thread.h"
#include "runtime/sys/sys.h"

__attribute__((weak, visibility("default"))) int sigaltstack(const stack_t *ss, stack_t *oss)
{
	long result = sys(SYS_sigaltstack, ss, oss);
	if (result) {
		errno = (int)-result;
		return -1;
	}
	if (ss)
		thread_note_stack(NOTE_SIGNAL_STACK,
				  ss->ss_flags & SS_DISABLE ? &(stack_t){ 0 } : ss);
	return 0;
}
