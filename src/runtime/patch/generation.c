#include "runtime/patch/generation.h"

#include "runtime/patch/detours.h"
#include "runtime/patch/patch.h"
#include "runtime/patch/tail_cache.h"
#include "runtime/process.h"
#include "runtime/sys/clock.h"

enum { LOCK_NAP_US = 50 };

static const struct patch_generation no_generation;
const struct patch_generation *generation_wanted = &no_generation;
struct patch_generation generation_applied;
bool generation_paused;
static bool unsettled; /* the dynamic loader is changing its list, so patching must wait */
static bool postponed; /* patch when the lock is next released with the list settled */

static enum skip skip_of(const struct object *object, uint32_t index)
{
	if (!epoch_is_recording())
		return SKIP_FOR_GOOD;
	return process.skipped
		       ? skip_get(process.skipped, (object->first_id + index) % FUNCTION_ID_LIMIT)
		       : SKIP_NOT;
}

static bool is_wanted(const struct object *object, uint32_t index)
{
	enum skip skip = skip_of(object, index);
	return !generation_paused && (skip == SKIP_NOT || skip == SKIP_NEVER) &&
	       (!object->image || object->detours[index] == DETOURS_IN_PLACE);
}

static void mark_leaving(struct object *stubs, enum detour_state from)
{
	for (uint32_t i = 0; i < stubs->function_count; i++)
		if (stubs->detours[i] == from && skip_of(stubs, i) == SKIP_FOR_GOOD)
			stubs->detours[i] = DETOURS_LEAVING;
}

static long switch_functions(struct object *object, bool on, struct skipped_sleds *skipped)
{
	bool any = false;
	for (uint32_t i = 0; i < object->function_count; i++) {
		uint8_t *state = &object->states[i];
		/* A change that a fork or an error cut short is made again. */
		if (is_wanted(object, i) == on && *state != (on ? FUNCTION_ON : FUNCTION_OFF))
			*state = on ? FUNCTION_TURNING_ON : FUNCTION_TURNING_OFF;
		any |= *state == (on ? FUNCTION_TURNING_ON : FUNCTION_TURNING_OFF);
	}
	if (!any)
		return 0;
	long error = patch_object(object, on, skipped);
	for (uint32_t i = 0; !error && i < object->function_count; i++)
		if (object->states[i] == (on ? FUNCTION_TURNING_ON : FUNCTION_TURNING_OFF))
			object->states[i] = on ? FUNCTION_ON : FUNCTION_OFF;
	return error;
}

/* Kept apart, since a sled may be on a small stack. */
static __attribute__((noinline)) void warn_of_failure(const char *path, long error,
						      const struct skipped_sleds *skipped)
{
	char reason[SKIPPED_TEXT_SIZE];
	if (error)
		process_warn("not tracing", path, "its code cannot be made writable: ", error);
	else if (patch_explain(skipped, reason))
		process_warn("calls are missing from", path, reason, 0);
}

static void update_object(struct object *object, const char *path)
{
	struct skipped_sleds skipped = { 0 };
	if (object->image)
		mark_leaving(object, DETOURS_IN_PLACE);
	/* Sleds stay on if the program has XRay handlers, which depend on them. */
	long error = process.has_listener && !object->image
			     ? 0
			     : switch_functions(object, false, &skipped);
	error = error ? error : switch_functions(object, true, &skipped);
	if (object->image)
		detours_withdraw(object);
	bool failed = error || skipped.changed || skipped.unreachable || skipped.displaced;
	object->all_on = !failed && !process.skipped && is_wanted(object, 0);
	if (!failed || object->warned || !epoch_is_recording())
		return;
	object->warned = true;
	warn_of_failure(path, error, &skipped);
}

static void update_all(void)
{
	const struct patch_generation *wanted = generation_wanted;
	struct patch_generation seen = { load_acquire(&wanted->count),
					 load_acquire(&wanted->owner) };
	uint64_t start = clock_monotonic_ns();
	const struct backend *backend = process.backend;
	if (backend->recorder_is_gone)
		backend->recorder_is_gone();
	bool over = !epoch_is_recording();
	/* Mark the generation as applied first, so that other threads return to the fast path. */
	store_relaxed(&generation_applied.count, seen.count);
	store_relaxed(&generation_applied.owner, seen.owner);
	for (struct object *object = NULL; (object = objects_next(object));)
		if (object->states)
			update_object(object, "a program or library");
	tail_cache_clear();
	if (backend->report_patching)
		backend->report_patching(clock_monotonic_ns() - start, over);
}

static bool try_lock(void)
{
	return !load_relaxed(&process_epoch.patching) &&
	       compare_swap(&process_epoch.patching, 0, 1);
}

bool generation_try_lock(void)
{
	bool locked = try_lock();
	if (locked && unsettled) {
		generation_release();
		return false;
	}
	return locked;
}

void generation_release(void)
{
	store_release(&process_epoch.patching, 0);
}

bool generation_apply(void)
{
	if (load_relaxed(&process_epoch.patching) || load_relaxed(&unsettled))
		return false;
	process_is_recording(); /* a forked child joins the recording first */
	BLOCK_SIGNALS_IN_SCOPE();
	if (!generation_try_lock())
		return false;
	update_all();
	generation_release();
	return true;
}

void generation_lock(struct signal_mask *saved)
{
	process_is_recording();
	signals_block(saved);
	while (!try_lock())
		sys_sleep_us(LOCK_NAP_US);
}

static void unlock(const struct signal_mask *saved)
{
	if (postponed && !unsettled) {
		postponed = false;
		update_all();
	}
	generation_release();
	signals_restore(saved);
}

void generation_unlock(bool settled, const struct signal_mask *saved)
{
	store_relaxed(&unsettled, !settled);
	unlock(saved);
}

void generation_apply_now(void)
{
	struct signal_mask saved;
	generation_lock(&saved);
	postponed = true;
	unlock(&saved);
}

/* The control event comes first, so that readers ignore what is recorded while the sleds go off. */
void generation_pause(bool pause)
{
	struct signal_mask saved;
	generation_lock(&saved);
	if (generation_paused != pause) {
		store_relaxed(&generation_paused, pause);
		if (process.in_trace)
			process.backend->report_pause(pause, clock_ticks_for_order());
		postponed = true;
	}
	unlock(&saved);
}

static void write_detours(struct object *stubs, const char *path)
{
	size_t unknown = 0;
	stubs->detours = stubs->states + stubs->function_count;
	mark_leaving(stubs, DETOURS_ABSENT);
	long error = detours_write(stubs, &unknown);
	if (error)
		process_warn("cannot patch", path, "its code cannot be made writable: ", error);
	else if (unknown)
		process_warn("calls are missing from", path,
			     "some of its code was changed by a debugger or a tracer", 0);
}

static size_t states_size(const struct object *object)
{
	return (size_t)object->function_count * (object->image ? 2 : 1);
}

void generation_adopt(struct object *object, const char *path)
{
	object->states = sys_allocate(states_size(object));
	if (!object->states) {
		process_warn("not tracing", path, "", -ENOMEM);
		return;
	}
	if (object->image)
		write_detours(object, path);
	update_object(object, path);
}

void generation_avoid_doubles(struct object *stubs)
{
	if (!stubs->states)
		return;
	detours_avoid_doubles(stubs);
	update_object(stubs, "a program or library");
}

void generation_forget(struct object *object)
{
	sys_unmap(object->states, states_size(object));
	object->states = NULL;
	objects_remove(object);
}
