/* Writes an object's function names into the trace of a program that records itself. There is no
 * recorder to do that, so they come from the object's symbol table. Not for a signal handler. */
#pragma once

#include "runtime/patch/object.h"

/* False if some could not be written. */
bool file_names_write(const struct object *object, const struct image *image, const char *path);

/* A library that is loaded again keeps its ids, so that its names are written once. These are
 * called with the patching lock held. The identity is a hash of all that file_names_write would
 * write. */
uint64_t file_names_identity(const struct object *object, const struct image *image,
			     const char *path);
void file_names_remember(uint64_t identity, uint32_t first_id);
/* The first id, or 0. */
uint32_t file_names_recall(uint64_t identity);
