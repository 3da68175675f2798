/* Reads memory through a pointer that may be null, wild, or about to be unmapped by another thread.
 * The kernel makes the copy, so a bad address is an error and never a signal. One reader serves one
 * short job, and keeps the bytes around its last read, since system calls are nearly all the cost.
 * Safe in a signal handler. */
#pragma once

#include "format/common.h"

enum { PEEK_WINDOW_SIZE = 256 };

struct peeker {
	uintptr_t sp, stack_end; /* the pages from one to the other can be read directly */
	uint32_t tid;
	uint64_t busy_since; /* the clock before the first system call, or 0 */
	/* The `size` bytes at the address `start` can be read at `bytes`. */
	uintptr_t start;
	size_t size;
	const uint8_t *bytes;
	uint8_t window[PEEK_WINDOW_SIZE];
};

static inline void peeker_init(struct peeker *peeker, uintptr_t sp, uint32_t tid)
{
	peeker->sp = peeker->stack_end = sp;
	peeker->tid = tid;
	peeker->busy_since = peeker->start = peeker->size = 0;
}

/* Returns how many bytes from `address` on are at `*bytes`, until the next call. 0 if none. */
size_t peek_some(struct peeker *peeker, uintptr_t address, const uint8_t **bytes);
/* A little-endian number of up to 8 bytes. */
bool peek_number(struct peeker *peeker, uintptr_t address, size_t size, uint64_t *out);
