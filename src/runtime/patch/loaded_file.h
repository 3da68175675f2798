/* Opens the file of an object that is loaded in this process. Its path may lead to another file by
 * now, so what is opened is compared with memory. Not for a signal handler. */
#pragma once

#include "runtime/sys/image.h"

/* `link` is NULL for the program. Returns 0 or a negated error number: ESTALE for another file. */
long loaded_file_open(const struct link_map *link, struct image *out, uintptr_t *bias);
/* The path by which it was loaded. */
const char *loaded_file_name(const struct link_map *link);
/* Its absolute path if that can be found, valid until the next call. */
const char *loaded_file_path(const struct link_map *link, const struct image *image);
/* Warns that the object is not traced because of that error. */
void loaded_file_warn(const struct link_map *link, long error);
