/* How a traced process ended, in words, and whether that counts as a failure. */
#pragma once

#include "trace/trace.h"

/* Such as "exited with status 0"; for the caller to free. */
char *ending_describe(const struct trace_process *process);

/* False too for a process that had not ended when the recording stopped. */
static inline bool ending_is_clean(const struct trace_process *process)
{
	return process->ending == ENDING_EXEC || (process->ending == ENDING_EXIT && !process->code);
}
