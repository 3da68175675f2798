/* Positioned reads of a regular file, so that a large input costs no address space. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

struct file {
	int fd;
	uint64_t size;
};

bool file_open(const char *path, struct file *out, struct error *err);
/* False unless all `size` bytes were read. */
bool file_read(const struct file *file, uint64_t offset, size_t size, void *out);
void file_close(struct file *file);
/* $TMPDIR, or /tmp. */
const char *file_temporary_folder(void);
/* Opens a new file there that has no name, and so vanishes when it is closed. Returns its
 * descriptor, or -1 with errno set. */
int file_open_temporary(void);
/* False too if nothing is at `path`. */
bool is_same_file(const char *path, const struct stat *other);
