/* One stop of a process, to start or end the runtime in it. A visit runs in a child process, so
 * that it is completed even if the recorder is killed or stopped meanwhile. */
#pragma once

#include "record/attach/injector.h"
#include "record/attach/unwinder.h"

enum { FINDING_LIMIT = 1 << 20 };

enum outcome { OUTCOME_FAILED, OUTCOME_DONE, OUTCOME_RETRY };

/* A thread, or with no thread id one of the calls that the last thread was in, outermost first. */
struct finding {
	pid_t tid;
	struct open_call call;
};

/* Lies in memory that the child shares. */
struct visit {
	/* The user sets these. */
	pid_t pid;
	const struct subject *subject;
	struct implant implant;
	struct unwinder *unwinder;
	uint64_t (*clock)(void);
	struct remote_call call; /* of ATTACH_FUNCTION; with no arguments it ends a recording */

	enum outcome outcome;
	struct error err;
	uint32_t process; /* the number that the runtime gave it */
	uint64_t ticks;   /* at which the threads were found */
	size_t finding_count;
	struct finding findings[FINDING_LIMIT];
};

void visit_run(struct visit *visit);
