/* Writes and undoes the detours of format/plan.h. The stubs that they lead to are an object of
 * their own, whose sleds are switched like any others.
 *
 * A detour replaces several instructions, so it is written only while no thread can be among them:
 * before the object's code first runs, or while the recorder holds all threads elsewhere. Undoing
 * one is safe at any time, but final. Call all of this under the patching lock. */
#pragma once

#include "runtime/patch/stub_images.h"

enum detour_state {
	DETOURS_ABSENT,
	DETOURS_IN_PLACE,
	DETOURS_LEAVING, /* to be undone, once the function's sleds are off */
};

/* Makes the object for an image's stubs. */
struct object detours_object(struct stub_image *image, uint32_t first_id);
/* Writes the detours of the functions that are not DETOURS_LEAVING, and makes those
 * DETOURS_IN_PLACE. Where the code is not as planned, it leaves the function alone and counts it.
 * Returns 0 or a negated error number. */
long detours_write(struct object *stubs, size_t *unknown);
/* Makes the imports leave that lead to traced functions, which would otherwise show twice. */
void detours_avoid_doubles(struct object *stubs);
/* Undoes the detours of those that are leaving. */
void detours_withdraw(struct object *stubs);
/* Undoes the lasting detours of every image. No other thread may be running, or be at a relay. */
void detours_clear_lasting(void);

/* For an import's entry sled, the jump that follows its sleds; otherwise 0. Safe in a signal
 * handler. */
uintptr_t detours_past_import(const struct object *stubs, uintptr_t entry);
