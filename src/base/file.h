/* Helpers for files. Inputs are read by position and not mapped, so that a large one costs no
 * address space. Data that is too large for memory goes to a temporary file. */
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
/* The same for the result of a call that opens it, which may be -1. */
bool file_adopt(int fd, const char *path, struct file *out, struct error *err);
/* False unless all `size` bytes were read. */
bool file_read(const struct file *file, uint64_t offset, size_t size, void *out);
/* Whether it has grown since it was opened, or another process holds a lock on it. */
bool file_is_being_written(const struct file *file);
void file_close(struct file *file);
/* $TMPDIR, or /tmp. */
const char *file_temporary_folder(void);
/* Opens a new file there that has no name, and so vanishes when it is closed. Returns its
 * descriptor, or -1 with errno set. */
int file_open_temporary(void);
/* The widest mode for a new file that tells no one more than `source` does. */
mode_t file_mode_like(const char *source);
/* Takes from a regular file what `mode` does not give to its group and others. */
void file_restrict(int fd, mode_t mode);
/* Whether `path` exists and is the file that `other` describes. */
bool is_same_file(const char *path, const struct stat *other);
