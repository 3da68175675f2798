/* The recording, as one process takes part in it. Safe in a signal handler, but for the starts. */
#pragma once

#include "runtime/buffer/backend.h"
#include "target.h"

enum pass { PASS_FORKED, PASS_RECORDING, PASS_STOPPED, PASS_THREAD_BARRED };
/* While recording, a pass also holds the process's number, so that a new recording voids it. */
enum { PASS_STATE_MASK = 0xf, PASS_PROCESS_BARRED = 0x20, PASS_NUMBER_SHIFT = 8 };

static inline uint32_t pass_for(uint32_t process_number)
{
	return process_number << PASS_NUMBER_SHIFT | PASS_RECORDING;
}

/* A thread takes the fast path while its own `pass` equals this one. The kernel zeroes the page
 * in a child, so that even a fork that libc knows nothing of cannot write to the parent's block. */
extern union pass_page {
	struct {
		uint32_t value;
		uint32_t patching; /* a lock, whose holder a child does not inherit */
	};
	char page[TARGET_PAGE_LIMIT];
} process_pass;

extern struct process {
	struct backend *backend;
	uint32_t number; /* in the session */
	uint32_t pid;
	const uint32_t *skipped; /* a bit for each function id that stays unpatched; or NULL */
	bool announced;
	bool attached; /* the runtime was put into a running program */
	bool polling;  /* entries look for orders */
	bool has_listener;
	bool call_sites; /* entries record where they were called from */
} process;

static inline bool process_pass_is_valid(void)
{
	return (load_acquire(&process_pass.value) & PASS_STATE_MASK) == PASS_RECORDING;
}

/* Starts recording if the environment asks for it. */
void process_start(char **arguments, char **environment);
/* Starts recording to this backend, and patches what is loaded. */
void process_trace(struct backend *backend);
/* Starts a recording, or another one after process_stop. The backend must stay the same. */
void process_record(struct backend *backend);
/* Sends every sled down the general path, or stops doing so. */
void process_bar_fast_path(bool barred);
/* False once there is no recording. Notices a fork. */
bool process_is_recording(void);
void process_stop(void);
/* Puts the process in the trace, once it has something to trace. */
void process_announce(void);
/* "<what> <subject>: <reason>", to the user and into the trace. `error` is a negated error
 * number that is added as text, or 0. */
void process_warn(const char *what, const char *subject, const char *reason, long error);
