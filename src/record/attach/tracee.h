/* The tracee is the process that is to be attached to. This is what /proc and its memory tell
 * without stopping it: its modules, and any reason why attaching would fail or do harm. */
#pragma once

#include "record/attach/modules.h"

enum { TRACEE_RANDOM_SIZE = 16 };

struct tracee {
	pid_t pid;
	uid_t user;
	uint64_t stack_top;
	size_t thread_count;
	bool needs_sleds;                  /* it is not to be patched without them */
	VEC(struct tracee_module) modules; /* in the loader's order */
	const struct tracee_module *libc;
	/* From a thread's pointer: to its id in glibc's descriptor, and to the spare bytes there.
	 */
	uint64_t thread_id_offset, spare_tls_offset;
	string_vec warnings; /* about objects that could not be read */
	/* The kernel gives each program that it starts other random bytes. */
	uint64_t random_address;
	uint8_t random[TRACEE_RANDOM_SIZE];
};

/* Each refusal names its cause and the remedy. `out` is freed whatever the result. */
bool tracee_open(pid_t pid, bool ignore_seccomp, bool needs_sleds, struct tracee *out,
		 struct error *err);
const struct tracee_module *tracee_module_at(const struct tracee *tracee, uint64_t address);
/* The address of something that its C library or dynamic loader exports, or 0. */
uint64_t tracee_import(const struct tracee *tracee, const char *name);
/* False if it has called exec since it was opened. `tid` is one of its threads. */
bool tracee_is_same_program(const struct tracee *tracee, pid_t tid);
/* After a failure. Any step can fail, for a misleading reason, once the process has called exec or
 * ended; if it has, the error is made to say so. Returns false. */
bool tracee_blame_change(const struct tracee *tracee, struct error *err);
/* Whether some tracer has its sleds turned on. */
bool tracee_is_patched(const struct tracee *tracee);
void tracee_free(struct tracee *tracee);
