/* A process that is to be attached to, as far as it can be known without touching it. */
#pragma once

#include "record/session/proc.h"
#include "sites/sled_map.h"

struct module {
	char *path;      /* as the process knows it */
	char *open_path; /* by which we can read it */
	uint64_t start, end, bias;
	struct sled_map sites;
	uint32_t first_id; /* for the user to set, if it has sleds */
};

struct subject {
	pid_t pid;
	uid_t user;
	uint64_t stack_top;
	size_t thread_count;
	VEC(struct module) modules; /* by address */
	const struct module *libc;
};

/* Each refusal names its cause and the remedy. `out` is freed whatever the result. */
bool subject_open(pid_t pid, bool ignore_seccomp, struct subject *out, struct error *err);
const struct module *subject_module_at(const struct subject *subject, uint64_t address);
/* The address of something that its C library or dynamic loader exports, or 0. */
uint64_t subject_import(const struct subject *subject, const char *name);
/* Whether some tracer has its sleds turned on. */
bool subject_is_patched(const struct subject *subject);
/* After ptrace has refused with `cause`. Always false. */
bool subject_explain_refusal(pid_t pid, int cause, struct error *err);
void subject_free(struct subject *subject);
