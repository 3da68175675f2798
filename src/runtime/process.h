/* This process's part in the recording: its back end, its number, and the fast-path epoch.
 *
 * The epoch is one word that sums up whether trampolines may record by themselves. Each thread has
 * a copy, and takes the fast path only while the two are equal. So one store sends every thread to
 * the general path in C, as when the recording stops. Safe in a signal handler. */
#pragma once

#include "format/arena.h"
#include "runtime/buffer/backend.h"
#include "runtime/sys/clock.h"
#include "target.h"

enum epoch_state { EPOCH_FORKED, EPOCH_RECORDING, EPOCH_STOPPED, EPOCH_THREAD_DISABLED };
/* An epoch includes the process's number, so that threads' copies never match a new recording. */
enum { EPOCH_STATE_MASK = 0xf, EPOCH_PROCESS_DISABLED = 0x20, EPOCH_NUMBER_SHIFT = 8 };

static inline uint32_t epoch_for(uint32_t process_number)
{
	return process_number << EPOCH_NUMBER_SHIFT | EPOCH_RECORDING;
}

/* The kernel zeroes this page in a forked child. The epoch then reads EPOCH_FORKED, so even after a
 * fork that bypasses libc, the child cannot write to its parent's block. */
extern union epoch_page {
	struct {
		uint32_t value;
		uint32_t patching; /* a lock; it is here so that a child finds it free */
	};
	char page[TARGET_PAGE_LIMIT];
} process_epoch;

extern struct process {
	struct backend *backend;
	void (*hook_more)(void); /* called whenever the loaded objects have changed */
	void (*on_fork)(void);   /* runs in a child, once it has joined the recording */
	uint32_t number;         /* in the session */
	uint32_t pid;
	const uint32_t *skipped;              /* an enum skip for each function id; or NULL */
	const struct capture_table *captures; /* NULL unless values are recorded */
	bool in_trace;                        /* it has sleds, and so appears in the trace */
	bool attached;                        /* the runtime was put into a running program */
	bool polling;                         /* entries check the patch generation */
	bool has_listener;                    /* XRay's API is listening to the sleds */
	bool call_sites;                      /* entries record where they were called from */
} process;

static inline bool epoch_is_recording(void)
{
	return (load_acquire(&process_epoch.value) & EPOCH_STATE_MASK) == EPOCH_RECORDING;
}

static inline bool process_uses_coarse_clock(uint32_t function)
{
	return unlikely(clock_has_coarse()) &&
	       !(process.skipped &&
		 skip_get(process.skipped, function % FUNCTION_ID_LIMIT) == SKIP_NEVER);
}

/* Takes a process number from the back end, and starts a new epoch. */
void process_join(bool forked);
/* Joins again if this is a forked child that has not done so yet. */
void process_check_fork(void);
/* Sends every sled to the general path, or allows the fast path again. */
void process_disable_fast_path(bool disabled);
/* False once the recording has stopped. In a forked child, it first joins the recording. */
bool process_is_recording(void);
void process_stop(void);
/* Warns the user and the trace with "<what> <subject>: <reason>". `error` is a negated error number
 * whose text is appended, or 0. */
void process_warn(const char *what, const char *subject, const char *reason, long error);
