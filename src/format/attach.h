/* How `fluoro record -p` starts and stops the copy of libfluoro.so that it has mapped into a
 * process. */
#pragma once

#include <stdint.h>

#define ATTACH_FUNCTION "fluoro_attach_v1"

enum attach_flag { ATTACH_CALL_SITES = 1, ATTACH_PAUSED = 2 };

enum attach_failure {
	ATTACH_RETRY = -1, /* a thread is loading a library or rewriting sleds */
	ATTACH_TAKEN = -2, /* another recording is going on */
	ATTACH_NO_BUFFERS = -3,
};

/* Ends a recording that has finished. Then, unless there are no blocks, starts one in that arena,
 * which needs all other threads to be stopped. Returns the process's number, 0, or a failure. */
__attribute__((visibility("default"))) long fluoro_attach_v1(uint64_t segment, uint64_t blocks,
							     uint64_t stack_top, uint64_t flags);
