/* The reasons for which attaching can fail at more than one step, each with its remedy. The
 * functions set the error and return false. */
#pragma once

#include "record/session/proc.h"

#define RUN_INSTEAD "; start it under 'fluoro record' instead"

/* The kernel has refused access with this error number. */
bool refusal_of_ptrace(pid_t pid, int cause, struct error *err);
/* The program that was looked at is no longer there. */
bool refusal_for_change(pid_t pid, struct error *err);
/* A thread did not come back from a call. */
bool refusal_for_call(pid_t pid, struct error *err);
/* There is no room for the runtime's variables in glibc's thread control block. */
bool refusal_for_layout(pid_t pid, struct error *err);
/* True if the text of the process's status file shows no tracer. */
bool refusal_unless_untraced(pid_t pid, const char *status, struct error *err);
