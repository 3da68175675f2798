/* Keeps the runtime from counting against a program's limit on locked memory. It replaces mlockall,
 * which the kernel refuses if all the process's mappings together exceed that limit. */
#pragma once

#include <stdint.h>

struct memory_range {
	uintptr_t start, end;
};

/* The bulk of this copy of the runtime. Each library's entry point defines it. */
struct memory_range memory_bounds(void);
/* The whole pages in that. */
struct memory_range memory_of_runtime(void);
/* After mlockall: unlocks those pages and the buffers. Call it with signals blocked. */
void memory_unlock_runtime(void);
