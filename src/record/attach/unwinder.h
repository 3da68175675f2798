/* Finds the calls that a stopped thread is in the middle of, from the unwind tables. */
#pragma once

#include "record/attach/ptracer.h"
#include "record/attach/tracee.h"

struct open_call {
	const struct module *module;
	uint64_t function; /* its link-time address */
	uint64_t sp;       /* at its entry */
};

typedef VEC(struct open_call) open_call_vec;

struct unwinder;

/* Reads the tables, which can be done while the process runs. */
struct unwinder *unwinder_create(const struct subject *subject);
/* Those in programs and libraries that have sleds, innermost first. */
open_call_vec unwinder_calls(struct unwinder *unwinder, struct tracee *thread);
void unwinder_free(struct unwinder *unwinder);
