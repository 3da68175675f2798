/* Rewrites code that other threads may be running. One call at a
 * time. Each returns 0 or a negated error number. */
#pragma once

#include "runtime/patch/object.h"

/* Turns sleds on or off: those of the functions that are coming or going, or all if the object has
 * no `states`. Adds to `unknown` the sleds that it left alone because they do not look like any
 * that the compiler makes. */
long patch_object(struct object *object, bool on, size_t *unknown);
/* Frees what patching an object needed, after the object was unloaded. */
void patch_forget(struct object *object);
/* Makes a function that only returns call `hook` instead. No thread may be running it. */
long patch_hook(uintptr_t function, void (*hook)(void));
