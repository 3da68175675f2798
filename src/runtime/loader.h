/* Traces what the dynamic loader has loaded, and follows what it loads and unloads later.
 * Not for a signal handler. */
#pragma once

#include "runtime/object.h"

/* True in the copy of the runtime that is linked into a program, if libfluoro.so is loaded too. */
bool loader_has_preloaded_runtime(void);
void loader_start(void);
/* Calls `visit` for each traced object whose file can still be read. */
void loader_each(void (*visit)(const struct object *object, const struct image *image,
			       const char *path));
