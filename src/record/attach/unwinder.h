/* Finds the calls that a stopped thread is in the middle of, by walking its stack with the unwind
 * tables. Without them, a recording that begins by attaching would have no callers. */
#pragma once

#include "record/attach/ptracer.h"
#include "record/attach/tracee.h"

struct unwound_call {
	const struct tracee_module *module;
	uint64_t function; /* its link-time address */
	uint64_t sp;       /* at its entry */
};

typedef VEC(struct unwound_call) unwound_call_vec;

struct unwinder;

/* Reads the tables, which can be done while the process runs. */
struct unwinder *unwinder_create(const struct tracee *tracee);
/* Those in programs and libraries that have sleds, innermost first. */
unwound_call_vec unwinder_calls(struct unwinder *unwinder, struct ptraced_thread *thread);
typedef VEC(uint64_t) interruption_vec;

/* The instructions that signals interrupted, in the stack that was unwound last. */
const interruption_vec *unwinder_interruptions(const struct unwinder *unwinder);
void unwinder_free(struct unwinder *unwinder);
