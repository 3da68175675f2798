/* Keeps the sleds as the recorder and the program want them. The runtime has no thread of its own,
 * so whichever thread first notices a change makes it. Safe in a signal handler. */
#pragma once

#include "format/arena.h"
#include "runtime/patch/object.h"
#include "runtime/sys/sys.h"

/* The trampolines compare these too. */
extern const struct patch_generation *generation_wanted;
extern struct patch_generation generation_applied;
extern bool generation_paused; /* by the program, or by `fluoro record --paused` */

/* Never waits: if another thread is patching, it returns false and a later sled tries again. */
bool generation_apply(void);

static inline void generation_check(void)
{
	const struct patch_generation *wanted = load_relaxed(&generation_wanted);
	if (unlikely(load_relaxed(&wanted->count) != load_relaxed(&generation_applied.count) ||
		     load_relaxed(&wanted->owner) != load_relaxed(&generation_applied.owner)))
		generation_apply();
}

/* These wait for their turn, and so are not for a sled's path. */
void generation_apply_now(void);
void generation_pause(bool paused);

/* For the loader, around its changes to the list of objects. No sled is rewritten from an unlock
 * that is not `settled` until one that is, as code may be unmapped in between. */
void generation_lock(struct signal_mask *saved);
void generation_unlock(bool settled, const struct signal_mask *saved);
/* Patches an object that has just been listed, under that lock. */
void generation_adopt(struct object *object, const char *path);
void generation_forget(struct object *object);
