/* The one function by which `fluoro record -p` starts and stops the copy of libfluoro.so that it
 * has mapped into a running process. The recorder makes a stopped thread of that process call
 * it. */
#pragma once

#include "format/sections.h"

#define ATTACH_FUNCTION "fluoro_attach_v1"

enum attach_flag {
	ATTACH_CALL_SITES = 1,
	ATTACH_PAUSED = 2,
	ATTACH_NO_EXACT_TAILS = 4,
	/* Every thread is stopped at a safe point, so that detours can be written and undone. */
	ATTACH_AT_SAFE_POINTS = 1 << 16,
};

enum attach_failure {
	ATTACH_RETRY = -1, /* a thread is loading a library or rewriting sleds */
	ATTACH_TAKEN = -2, /* another recording is going on */
	ATTACH_NO_BUFFERS = -3,
};

/* An object that the recorder has looked at, so that the runtime need not find its file. */
struct known_object {
	uint64_t start, bias; /* its ELF header is at `start` */
	uint64_t dynamic;     /* identifies it in the loader's list */
	struct object_sections sections;
	uint32_t first_id; /* 0 if it is not to be traced */
	uint32_t plan;     /* the id + 1 of the segment that holds its plan, or 0 */
};

/* Is in the process for the length of the call. */
struct attach_setup {
	uint64_t thread_id_offset; /* from the thread pointer */
	uint64_t object_count;
	struct known_object objects[];
};

/* First turns off the sleds of a recording that has finished. Then, unless `blocks` is 0, starts a
 * recording in that arena, for which all other threads must be stopped. Returns the process's
 * number, 0 if nothing was started, or an attach_failure. The recorder of another build calls
 * this too, with all zeros, so that use must never change. */
__attribute__((visibility("default"))) long fluoro_attach_v1(uint64_t segment, uint64_t blocks,
							     uint64_t stack_top, uint64_t flags,
							     const struct attach_setup *setup);
