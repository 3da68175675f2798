/* A ptrace session stops a process once, to start or end the runtime in it. It runs in a helper
 * process, so that it is completed even if the recorder is killed or stopped meanwhile. */
#pragma once

#include "record/attach/injector.h"
#include "record/attach/unwinder.h"

enum { STACK_ENTRY_LIMIT = 1 << 20 };

enum session_outcome { OUTCOME_FAILED, OUTCOME_DONE, OUTCOME_RETRY };

/* A thread, or with no thread id one of the calls that the last thread was in, outermost first. */
struct stack_entry {
	pid_t tid;
	struct unwound_call call;
};

/* Lies in memory that the helper shares. */
struct ptrace_session {
	/* The caller sets these. */
	pid_t pid;
	const struct tracee *tracee;
	struct injector injector;
	struct unwinder *unwinder;
	uint64_t (*clock)(void);
	struct remote_call call; /* of ATTACH_FUNCTION; with no arguments it ends a recording */

	enum session_outcome outcome;
	struct error err;
	uint32_t process; /* the number that the runtime gave it */
	uint64_t ticks;   /* at which the threads were found */
	size_t stack_entries;
	struct stack_entry stacks[STACK_ENTRY_LIMIT];
};

void ptrace_session_run(struct ptrace_session *session);
