/* The recording, as one process takes part in it. Safe in a signal handler, but for the start. */
#pragma once

#include "runtime/supply.h"
#include "target.h"

enum pass { PASS_FORKED, PASS_RECORDING, PASS_STOPPED, PASS_THREAD_BARRED };

/* A thread takes the fast path while its own `pass` equals this one. The kernel zeroes the page
 * in a child, so that even a fork that libc knows nothing of cannot write to the parent's block. */
extern union pass_page {
	uint32_t value;
	char page[TARGET_PAGE_LIMIT];
} process_pass;

extern struct process {
	struct supply *supply;
	uint32_t number; /* in the session */
	uint32_t pid;
	bool announced;
} process;

/* Starts recording if the environment asks for it. */
void process_start(char **arguments, char **environment);
/* False once there is no recording. Notices a fork. */
bool process_is_recording(void);
void process_stop(void);
/* Puts the process in the trace, once it has something to trace. */
void process_announce(void);
/* "<what> <subject>: <reason>", to the user and into the trace. `error` is a negated error
 * number that is added as text, or 0. */
void process_warn(const char *what, const char *subject, const char *reason, long error);
