/* Writes an object's names into the trace of a program that records itself. Not for a signal
 * handler. */
#pragma once

#include "runtime/patch/object.h"

void file_names_write(const struct object *object, const struct image *image, const char *path);
