/* Keeps the sleds as the recorder and the program want them. The runtime has no thread of its own,
 * so whichever thread first notices a change makes it. Safe in a signal handler. */
#pragma once

#include "format/arena.h"
#include "runtime/object.h"
#include "runtime/sys.h"

/* The trampolines compare these too. */
extern const struct arena_orders *orders_given;
extern struct arena_orders orders_followed;

/* Never waits: if another thread is patching, it returns false and a later sled tries again. */
bool orders_follow(void);

static inline void orders_check(void)
{
	const struct arena_orders *given = load_relaxed(&orders_given);
	if (unlikely(load_relaxed(&given->count) != load_relaxed(&orders_followed.count) ||
		     load_relaxed(&given->owner) != load_relaxed(&orders_followed.owner)))
		orders_follow();
}

/* These wait for their turn, and so are not for a sled's path. */
void orders_follow_now(void);
void orders_pause(bool paused);
bool orders_paused(void);

/* For the loader, around its changes to the list of objects. No sled is rewritten from an unlock
 * that is not `settled` until one that is, as code may be unmapped in between. */
void orders_lock(struct signal_mask *saved);
void orders_unlock(bool settled, const struct signal_mask *saved);
/* Patches an object that has just been listed, under that lock. */
void orders_adopt(struct object *object, const char *path);
void orders_forget(struct object *object);
