/* The tracee is the process that is to be attached to. This is what /proc and its files tell
 * without stopping it: its modules, and any reason why attaching would fail or do harm. */
#pragma once

#include "record/session/proc.h"
#include "sites/sled_map.h"

struct tracee_module {
	char *path;      /* as the process knows it */
	char *open_path; /* by which we can read it */
	uint64_t start, end, bias;
	struct sled_map sites;
	uint32_t first_id; /* for the caller to set, if it has sleds */
};

struct tracee {
	pid_t pid;
	uid_t user;
	uint64_t stack_top;
	size_t thread_count;
	VEC(struct tracee_module) modules; /* by address */
	const struct tracee_module *libc;
};

/* Each refusal names its cause and the remedy. `out` is freed whatever the result. */
bool tracee_open(pid_t pid, bool ignore_seccomp, struct tracee *out, struct error *err);
const struct tracee_module *tracee_module_at(const struct tracee *tracee, uint64_t address);
/* The address of something that its C library or dynamic loader exports, or 0. */
uint64_t tracee_import(const struct tracee *tracee, const char *name);
/* Whether some tracer has its sleds turned on. */
bool tracee_is_patched(const struct tracee *tracee);
/* After ptrace has refused with `cause`. Always false. */
bool tracee_explain_refusal(pid_t pid, int cause, struct error *err);
void tracee_free(struct tracee *tracee);
