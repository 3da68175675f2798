/* A moving view of a file, and scratch files for what does not fit in memory. */
#pragma once

#include "base/file.h"
#include "base/memory.h"

enum { WINDOW_SIZE = 128 << 10 };

struct window {
	struct file file;
	byte_vec bytes;
	uint64_t offset; /* of `bytes` in the file */
	uint64_t fence;  /* reading ahead stops here */
};

/* The `size` bytes at `offset`, valid until the next call; NULL if the file lacks them. */
const uint8_t *window_at(struct window *window, uint64_t offset, size_t size);
void window_close(struct window *window);

/* After window_at: how many bytes from `offset` on are in memory. */
static inline size_t window_left(const struct window *window, uint64_t offset)
{
	return (size_t)(window->offset + window->bytes.count - offset);
}

/* Appends to a nameless file in $TMPDIR, which it makes if `file->size` is still 0. */
bool scratch_append(struct file *file, const void *data, size_t size, struct error *err);
bool scratch_read(const struct file *file, uint64_t offset, size_t size, void *out,
		  struct error *err);
void scratch_close(struct file *file);
