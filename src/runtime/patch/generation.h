/* Keeps each function's sleds on or off, as the recorder and the program want them. The recorder
 * marks functions in shared memory and then raises the patch generation. The runtime has no thread
 * of its own, so the first traced thread to see a new generation does the patching. Safe in a
 * signal handler. */
#pragma once

#include "format/arena.h"
#include "runtime/patch/object.h"
#include "runtime/sys/sys.h"

/* Patching is due when these two differ. trampoline_polling compares them too. */
extern const struct patch_generation *generation_wanted;
extern struct patch_generation generation_applied;
extern bool generation_paused; /* by the program, or by `fluoro record --paused` */

/* Never waits: if another thread is patching, it returns false and a later sled tries again. */
bool generation_apply(void);

/* Takes the patching lock if it is free and the dynamic loader's list is settled, which it then
 * stays until the release. Block signals first. */
bool generation_try_lock(void);
void generation_release(void);

static inline bool generation_is_due(void)
{
	const struct patch_generation *wanted = load_relaxed(&generation_wanted);
	return load_relaxed(&wanted->count) != load_relaxed(&generation_applied.count) ||
	       load_relaxed(&wanted->owner) != load_relaxed(&generation_applied.owner);
}

/* These two wait for the patching lock, so a sled must not call them. */
void generation_apply_now(void);
void generation_pause(bool paused);

/* loader.c holds the lock while it changes the list of objects. Unlocking with `settled` false
 * suspends all patching until the next settled unlock, as code may be unmapped in between. */
void generation_lock(struct signal_mask *saved);
void generation_unlock(bool settled, const struct signal_mask *saved);
/* Under that lock: patches a newly listed object, or takes one off the list. */
void generation_adopt(struct object *object, const char *path);
void generation_forget(struct object *object);
/* Likewise, once all new objects are patched: see detours_avoid_doubles. */
void generation_avoid_doubles(struct object *stubs);
