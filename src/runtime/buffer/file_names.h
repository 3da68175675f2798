/* Writes an object's function names into the trace of a program that records itself. There is no
 * recorder to do that, so they come from the object's symbol table. Not for a signal handler. */
#pragma once

#include "runtime/patch/object.h"

void file_names_write(const struct object *object, const struct image *image, const char *path);
