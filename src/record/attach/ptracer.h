/* Stops a process's threads with ptrace, and borrows one of them to run calls in the process. If
 * the ptracer dies, that thread finishes its call and goes back to what it was doing. */
#pragma once

#include "arch/attach.h"
#include "record/session/proc.h"

struct ptraced_thread {
	pid_t tid;
	bool seized, stopped;
	struct cpu_state state; /* if it is stopped */
	uint64_t sp, pc;        /* if it was left blocked in the kernel, and otherwise 0 */
};

/* All zeros but for `pid` at first. */
struct ptracer {
	pid_t pid;
	VEC(struct ptraced_thread) threads;
	struct ptraced_thread *caller;
	bool borrowed; /* the caller's registers and signal mask are ours */
	uint64_t signal_mask;
	struct vector_state vectors;
	struct call_frame frame;
};

/* Stops all threads or just one, except those that it would harm or would have to wait for. Returns
 * 0, EAGAIN if no thread could be stopped, or why ptrace refused. */
int ptracer_stop(struct ptracer *tracer, bool all);
/* After all were stopped: lets the chosen threads run for that long, and stops all again. Returns
 * how many there were, or -1 on failure. */
int ptracer_let_run(struct ptracer *tracer, unsigned microseconds,
		    bool (*choose)(void *context, struct ptraced_thread *thread), void *context);
/* For a thread that was left blocked: whether it still is, at the same place. */
bool ptracer_is_still_blocked(const struct ptracer *tracer, const struct ptraced_thread *thread);
/* `stub` is where the port's stub is in the process. */
bool ptracer_call(struct ptracer *tracer, uint64_t stub, const struct remote_call *call,
		  uint64_t *result);
/* A thread that was too slow to stop is let go only when the tracer exits. */
void ptracer_release(struct ptracer *tracer);
