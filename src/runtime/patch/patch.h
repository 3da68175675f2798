/* Rewrites code that other threads may be running. A sled's body is written while its head still
 * jumps over it, the cores are synchronised, and then one aligned store switches the head. It uses
 * only system calls, and so is safe in a signal handler, but callers must take turns. Errors are
 * negated error numbers. */
#pragma once

#include "runtime/patch/object.h"

/* The sleds that were left alone. */
struct skipped_sleds {
	bool changed;        /* some have unexpected bytes */
	bool unreachable;    /* some can reach neither the runtime nor an island */
	uintptr_t displaced; /* the first function whose entry sled is not at its start, or 0 */
};

enum { SKIPPED_TEXT_SIZE = 512 };

/* Turns sleds on or off: those of the functions whose state says so, or all if the object has no
 * `states`. It adds to `skipped`. */
long patch_object(struct object *object, bool on, struct skipped_sleds *skipped);
/* Says why sleds were left alone. False if none was. */
bool patch_explain(const struct skipped_sleds *skipped, char out[SKIPPED_TEXT_SIZE]);
/* Writes the jumps to the trampolines into a stub image, which has unwind rules for them. */
void patch_write_island(uint8_t *island);
long patch_set_writable(const struct object *object, bool writable);
/* Frees what patching an object needed, after the object was unloaded. */
void patch_forget(struct object *object);
/* Makes a function that only returns call `hook` instead. No thread may be running it. */
long patch_hook(uintptr_t function, void (*hook)(void));
