/* The injector loads libfluoro.so into a process by hand: it maps memory there, copies the segments
 * and applies the relocations. The process's own dlopen would take locks that a stopped thread may
 * hold, and would need the file to be visible there. Calls go through a small stub, which is
 * written to the unused end of a code page. */
#pragma once

#include "record/attach/ptracer.h"
#include "record/attach/tracee.h"

struct injector {
	struct binary runtime;
	uint64_t identity; /* of the runtime's file */
	uint64_t size, entry;
	uint64_t stub; /* its address in the process */
	uint64_t base; /* likewise, or 0 until the runtime is there */
	/* The ATTACH_FUNCTION of another build's runtime that is in the process, or 0. */
	uint64_t other_entry;
};

/* Finds room for the stub. `out` is freed whatever the result. */
bool injector_open(const char *runtime, const struct tracee *tracee, struct injector *out,
		   struct error *err);
/* Sets `base` or `other_entry`, if an earlier recorder has put a runtime into that process or its
 * parent. */
void injector_find(struct injector *injector, pid_t pid);
bool injector_write_stub(const struct injector *injector, struct ptracer *tracer,
			 struct error *err);
/* Maps writable memory in the process. */
bool injector_map(const struct injector *injector, struct ptracer *tracer, uint64_t size,
		  uint64_t *out, struct error *err);
void injector_unmap(const struct injector *injector, struct ptracer *tracer, uint64_t address,
		    uint64_t size);
bool injector_load(struct injector *injector, const struct tracee *tracee, struct ptracer *tracer,
		   struct error *err);
void injector_free(struct injector *injector);
