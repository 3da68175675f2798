/* The __xray_patch* and __xray_unpatch* functions, and the two with which a -fxray-shared library
 * registers and deregisters itself. If Fluoro is recording the program, they leave the sleds alone
 * and only note which functions the handlers should see. */
#include "compat/xray/runtime/handlers.h"
#include "compat/xray/runtime/lock.h"
#include "compat/xray/runtime/ready.h"
#include "compat/xray/runtime/registry.h"
#include "compat/xray/runtime/say.h"
#include "compat/xray/runtime/settings.h"
#include "runtime/patch/patch.h"
#include "runtime/patch/tail_cache.h"

/* A library passes its own trampolines. They are ignored, and the runtime's are used. */
struct library_trampolines {
	void (*entry)(void), (*exit)(void), (*tail)(void), (*entry_argument)(void);
};

#pragma GCC visibility push(default)
int32_t __xray_register_dso(const void *map, const void *map_end, const void *index,
			    const void *index_end, struct library_trampolines trampolines);
bool __xray_deregister_dso(int32_t object);
#pragma GCC visibility pop

enum { PATCH_ALL_FUNCTIONS = 0 };

static struct lock lock;

static bool rewrite_sleds(struct registered_object *entry, uint32_t function, bool on)
{
	struct object part = function ? registry_function(entry, function) : entry->object;
	struct skipped_sleds skipped = { 0 };
	char reason[SKIPPED_TEXT_SIZE];
	long error = patch_object(&part, on, &skipped);
	entry->object.islands = part.islands;
	tail_cache_clear();
	if (error)
		say("cannot patch: the code cannot be made writable: ", sys_error_text(error));
	else if (patch_explain(&skipped, reason))
		say("cannot patch all of a program or library: ", reason);
	else
		return true;
	return false;
}

static bool switch_registered(struct registered_object *entry, uint32_t function, bool on)
{
	uint32_t first = function ? function : 1;
	uint32_t last = function ? function : entry->object.function_count;
	uint32_t count = entry->patched_count;
	for (uint32_t i = first; i <= last; i++) {
		count = count - entry->patched[i] + on;
		store_relaxed(&entry->patched[i], on);
	}
	store_release(&entry->patched_count, count);
	handlers_update_path();
	return xray_only_listens || rewrite_sleds(entry, function, on);
}

static XRayPatchingStatus switch_all(bool on)
{
	if (!xray_ready())
		return NOT_INITIALIZED;
	if (!lock_try(&lock))
		return ONGOING;
	UNLOCK_AFTER_SCOPE(&lock);
	bool done = true;
	for (int32_t object = 0; registry_object(object); object++)
		if (registry_open_object(object))
			done &= switch_registered(registry_object(object), PATCH_ALL_FUNCTIONS, on);
	return done ? SUCCESS : FAILED;
}

static XRayPatchingStatus switch_in_object(int32_t object, uint32_t function, bool on)
{
	if (!xray_ready())
		return NOT_INITIALIZED;
	if (!lock_try(&lock))
		return ONGOING;
	UNLOCK_AFTER_SCOPE(&lock);
	struct registered_object *entry = registry_open_object(object);
	if (!entry)
		say("cannot patch: no loaded object has that id");
	return entry && switch_registered(entry, function, on) ? SUCCESS : FAILED;
}

static XRayPatchingStatus switch_function(int32_t function, int32_t object, bool on)
{
	if (function > 0 && (size_t)function <= __xray_max_function_id_in_object(object))
		return switch_in_object(object, (uint32_t)function, on);
	say("cannot patch: no function has that id");
	return FAILED;
}

XRayPatchingStatus __xray_patch(void)
{
	return switch_all(true);
}

XRayPatchingStatus __xray_unpatch(void)
{
	return switch_all(false);
}

XRayPatchingStatus __xray_patch_object(int32_t object)
{
	return switch_in_object(object, PATCH_ALL_FUNCTIONS, true);
}

XRayPatchingStatus __xray_unpatch_object(int32_t object)
{
	return switch_in_object(object, PATCH_ALL_FUNCTIONS, false);
}

XRayPatchingStatus __xray_patch_function_in_object(int32_t function, int32_t object)
{
	return switch_function(function, object, true);
}

XRayPatchingStatus __xray_unpatch_function_in_object(int32_t function, int32_t object)
{
	return switch_function(function, object, false);
}

XRayPatchingStatus __xray_patch_function(int32_t id)
{
	return switch_function(__xray_unpack_function_id(id), __xray_unpack_object_id(id), true);
}

XRayPatchingStatus __xray_unpatch_function(int32_t id)
{
	return switch_function(__xray_unpack_function_id(id), __xray_unpack_object_id(id), false);
}

int32_t __xray_register_dso(const void *map, const void *map_end, const void *index,
			    const void *index_end, struct library_trampolines trampolines)
{
	/* The index may cover only part of the library, so only the map is used. */
	(void)index, (void)index_end, (void)trampolines;
	if (!map || map == map_end || !xray_ready())
		return -1;
	LOCK_IN_SCOPE(&lock);
	int32_t object = registry_add(map);
	if (object < 0)
		say_progress("XRay: a library cannot be registered, and will not be patched");
	else if (settings.patch_premain)
		switch_registered(registry_object(object), PATCH_ALL_FUNCTIONS, true);
	return object;
}

bool __xray_deregister_dso(int32_t object)
{
	LOCK_IN_SCOPE(&lock);
	struct registered_object *entry = object > 0 ? registry_open_object(object) : NULL;
	if (entry) {
		/* At exit the code stays mapped, and other threads may be running it. So turn the
		 * sleds off, but keep the island, which a thread may be about to jump through. */
		if (entry->patched_count)
			switch_registered(entry, PATCH_ALL_FUNCTIONS, false);
		store_release(&entry->closed, true);
		if (entry->listed)
			objects_remove(entry->listed);
	}
	return entry;
}
