/* Loads libfluoro.so into a process by hand. Its dlopen would take locks that a stopped thread may
 * hold, and needs the file to be visible and readable there. */
#pragma once

#include "record/attach/ptracer.h"
#include "record/attach/tracee.h"

struct implant {
	struct binary runtime;
	uint64_t identity; /* of the runtime's file */
	uint64_t size, entry;
	uint64_t stub; /* its address in the process */
	uint64_t base; /* likewise, or 0 until the runtime is there */
};

/* Finds room for the stub. `out` is freed whatever the result. */
bool implant_open(const char *runtime, const struct subject *subject, struct implant *out,
		  struct error *err);
/* Sets `base` if an earlier recorder has put this very runtime into that process, or its parent. */
void implant_find(struct implant *implant, pid_t pid);
bool implant_load(struct implant *implant, const struct subject *subject, struct tracer *tracer,
		  struct error *err);
void implant_free(struct implant *implant);
