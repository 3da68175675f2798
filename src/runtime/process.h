/* The recording, as one process takes part in it. Safe in a signal handler, but for the starts. */
#pragma once

#include "runtime/buffer/backend.h"
#include "target.h"

enum epoch_state { EPOCH_FORKED, EPOCH_RECORDING, EPOCH_STOPPED, EPOCH_THREAD_DISABLED };
/* While recording, a pass also holds the process's number, so that a new recording voids it. */
enum { EPOCH_STATE_MASK = 0xf, EPOCH_PROCESS_DISABLED = 0x20, EPOCH_NUMBER_SHIFT = 8 };

static inline uint32_t epoch_for(uint32_t process_number)
{
	return process_number << EPOCH_NUMBER_SHIFT | EPOCH_RECORDING;
}

/* A thread takes the fast path while its own `pass` equals this one. The kernel zeroes the page
 * in a child, so that even a fork that libc knows nothing of cannot write to the parent's block. */
extern union epoch_page {
	struct {
		uint32_t value;
		uint32_t patching; /* a lock, whose holder a child does not inherit */
	};
	char page[TARGET_PAGE_LIMIT];
} process_epoch;

extern struct process {
	struct backend *backend;
	void (*on_fork)(void); /* runs in a child, once it has joined the recording */
	uint32_t number;       /* in the session */
	uint32_t pid;
	const uint32_t *skipped; /* a bit for each function id that stays unpatched; or NULL */
	bool in_trace;
	bool attached; /* the runtime was put into a running program */
	bool polling;  /* entries look for orders */
	bool has_listener;
	bool call_sites; /* entries record where they were called from */
} process;

static inline bool epoch_is_recording(void)
{
	return (load_acquire(&process_epoch.value) & EPOCH_STATE_MASK) == EPOCH_RECORDING;
}

/* Takes a process number from the back end, and starts a new epoch. */
void process_join(bool forked);
/* Joins again if this is a forked child that has not done so yet. */
void process_check_fork(void);
/* Sends every sled down the general path, or stops doing so. */
void process_disable_fast_path(bool disabled);
/* False once there is no recording. Notices a fork. */
bool process_is_recording(void);
void process_stop(void);
/* "<what> <subject>: <reason>", to the user and into the trace. `error` is a negated error
 * number that is added as text, or 0. */
void process_warn(const char *what, const char *subject, const char *reason, long error);
