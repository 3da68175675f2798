/* Two ways to work on more data than fits in memory. A file view holds a part of a file, and reads
 * ahead when it has to move. A scratch file is a temporary file that is appended to and read
 * back. */
#pragma once

#include "base/file.h"
#include "base/memory.h"

enum { FILE_VIEW_SIZE = 128 << 10 };

struct file_view {
	struct file file;
	byte_vec bytes;
	uint64_t offset;         /* of `bytes` in the file */
	uint64_t read_ahead_end; /* reading ahead stops here */
};

/* The `size` bytes at `offset`, valid until the next call; NULL if the file lacks them. */
const uint8_t *file_view_at(struct file_view *view, uint64_t offset, size_t size);
void file_view_close(struct file_view *view);

/* After file_view_at: how many bytes from `offset` on are in memory. */
static inline size_t file_view_left(const struct file_view *view, uint64_t offset)
{
	return (size_t)(view->offset + view->bytes.count - offset);
}

/* Creates the scratch file first, if `file->size` is still 0. */
bool scratch_append(struct file *file, const void *data, size_t size, struct error *err);
bool scratch_read(const struct file *file, uint64_t offset, size_t size, void *out,
		  struct error *err);
void scratch_close(struct file *file);
