/* Rewrites code that other threads may be running. A sled's body is written while its head still
 * jumps over it, the cores are synchronised, and then one aligned store switches the head. It uses
 * only system calls, and so is safe in a signal handler, but callers must take turns. Errors are
 * negated error numbers. */
#pragma once

#include "runtime/patch/object.h"

/* Turns sleds on or off: those of the functions whose state says so, or all if the object has no
 * `states`. Sleds with unexpected bytes are left alone, and counted in `unknown`. */
long patch_object(struct object *object, bool on, size_t *unknown);
/* Writes the jumps to the trampolines into a stub image, which has unwind rules for them. */
void patch_write_island(uint8_t *island);
long patch_set_writable(const struct object *object, bool writable);
/* Frees what patching an object needed, after the object was unloaded. */
void patch_forget(struct object *object);
/* Makes a function that only returns call `hook` instead. No thread may be running it. */
long patch_hook(uintptr_t function, void (*hook)(void));
