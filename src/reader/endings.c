#include "reader/endings.h"

char *ending_describe(const struct trace_process *process)
{
	const char *signal = sigabbrev_np(process->code);
	switch (process->ending) {
	case ENDING_EXIT:
		return xasprintf("exited with status %d", process->code);
	case ENDING_SIGNAL:
		return signal ? xasprintf("was killed by SIG%s (%s)", signal,
					  sigdescr_np(process->code))
			      : xasprintf("was killed by signal %d", process->code);
	case ENDING_EXEC:
		return xstrdup("replaced itself by exec");
	case ENDING_RUNNING:
		return xstrdup("was still running when the recording stopped");
	default:
		return xstrdup(
			"was not seen to exit: it crashed, was killed, called _exit or exec, or "
			"outlived the trace");
	}
}
