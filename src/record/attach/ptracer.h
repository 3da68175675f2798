/* Stops a process's threads with ptrace and makes one of them run calls. If the tracer dies, that
 * thread finishes its call and goes back to what it was doing.  */
#pragma once

#include "arch/attach.h"
#include "record/session/proc.h"

struct tracee {
	pid_t tid;
	bool seized, stopped;
	struct cpu_state state; /* if it is stopped */
	uint64_t sp, pc;        /* if it was left blocked in the kernel, and otherwise 0 */
};

/* All zeros but for `pid` at first. */
struct tracer {
	pid_t pid;
	VEC(struct tracee) threads;
	struct tracee *caller;
	bool borrowed; /* the caller's registers and signal mask are ours */
	uint64_t signal_mask;
	struct call_frame frame;
};

/* Stops all threads or just one, except those that it would harm or would have to wait for. Returns
 * 0, EAGAIN if no thread could be stopped, or why ptrace refused. */
int tracer_stop(struct tracer *tracer, bool all);
/* `stub` is where the port's stub is in the process. */
bool tracer_call(struct tracer *tracer, uint64_t stub, const struct remote_call *call,
		 uint64_t *result);
/* A thread that was too slow to stop is let go only when the tracer exits. */
void tracer_release(struct tracer *tracer);
