#include "runtime/orders.h"

#include "runtime/clock.h"
#include "runtime/patch.h"
#include "runtime/process.h"
#include "runtime/tails.h"

enum { LOCK_NAP_US = 50 };

static const struct arena_orders no_orders;
const struct arena_orders *orders_given = &no_orders;
struct arena_orders orders_followed;
static bool paused, unsettled, postponed;

static bool is_wanted(uint32_t id)
{
	id %= FUNCTION_ID_LIMIT;
	return process_pass_is_valid() && !paused &&
	       !(process.skipped && load_relaxed(&process.skipped[id / 32]) >> id % 32 & 1);
}

static long switch_functions(struct object *object, bool on, size_t *unknown)
{
	bool any = false;
	for (uint32_t i = 0; i < object->function_count; i++) {
		uint8_t *state = &object->states[i];
		/* A change that a fork or an error cut short is made again. */
		if (is_wanted(object->first_id + i) == on &&
		    *state != (on ? FUNCTION_ON : FUNCTION_OFF))
			*state = on ? FUNCTION_COMING : FUNCTION_GOING;
		any |= *state == (on ? FUNCTION_COMING : FUNCTION_GOING);
	}
	if (!any)
		return 0;
	long error = patch_object(object, on, unknown);
	for (uint32_t i = 0; !error && i < object->function_count; i++)
		if (object->states[i] == (on ? FUNCTION_COMING : FUNCTION_GOING))
			object->states[i] = on ? FUNCTION_ON : FUNCTION_OFF;
	return error;
}

static void update_object(struct object *object, const char *path)
{
	size_t unknown = 0;
	/* The program's own XRay handlers hear of calls through our sleds. */
	long error = process.has_listener ? 0 : switch_functions(object, false, &unknown);
	error = error ? error : switch_functions(object, true, &unknown);
	object->all_on = !error && !unknown && !process.skipped && is_wanted(object->first_id);
	if (object->complained || !process_pass_is_valid())
		return;
	object->complained = error || unknown;
	if (error)
		process_warn("not tracing", path, "its code cannot be made writable: ", error);
	else if (unknown)
		process_warn("calls are missing from", path,
			     "some of its sleds are damaged, or in use by a debugger or tracer", 0);
}

static void update_all(void)
{
	const struct arena_orders *given = orders_given;
	struct arena_orders seen = { load_acquire(&given->count), load_acquire(&given->owner) };
	uint64_t start = clock_monotonic_ns();
	const struct supply *supply = process.supply;
	if (supply->check_recorder)
		supply->check_recorder();
	bool over = !process_pass_is_valid();
	/* Other threads go on at full speed meanwhile. */
	store_relaxed(&orders_followed.count, seen.count);
	store_relaxed(&orders_followed.owner, seen.owner);
	for (struct object *object = NULL; (object = objects_next(object));)
		if (object->states)
			update_object(object, "a program or library");
	tails_forget();
	if (supply->followed)
		supply->followed(clock_monotonic_ns() - start, over);
}

static bool try_lock(void)
{
	return !load_relaxed(&process_pass.patching) && compare_swap(&process_pass.patching, 0, 1);
}

bool orders_follow(void)
{
	struct signal_mask saved;
	if (load_relaxed(&process_pass.patching) || load_relaxed(&unsettled))
		return false;
	process_is_recording(); /* notices a fork */
	signals_block(&saved);
	bool locked = try_lock(), followed = locked && !unsettled;
	if (followed)
		update_all();
	if (locked)
		store_release(&process_pass.patching, 0);
	signals_restore(&saved);
	return followed;
}

void orders_lock(struct signal_mask *saved)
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
	store_release(&process_pass.patching, 0);
	signals_restore(saved);
}

void orders_unlock(bool settled, const struct signal_mask *saved)
{
	store_relaxed(&unsettled, !settled);
	unlock(saved);
}

void orders_follow_now(void)
{
	struct signal_mask saved;
	orders_lock(&saved);
	postponed = true;
	unlock(&saved);
}

/* The fact comes first, since readers pass over what is recorded while the sleds go off. */
void orders_pause(bool pause)
{
	struct signal_mask saved;
	orders_lock(&saved);
	if (paused != pause) {
		store_relaxed(&paused, pause);
		if (process.announced)
			process.supply->tell_pause(pause, clock_ticks());
		postponed = true;
	}
	unlock(&saved);
}

bool orders_paused(void)
{
	return load_relaxed(&paused);
}

void orders_adopt(struct object *object, const char *path)
{
	object->states = sys_allocate(object->function_count);
	if (object->states)
		update_object(object, path);
	else
		process_warn("not tracing", path, "", -ENOMEM);
}

void orders_forget(struct object *object)
{
	sys_unmap(object->states, object->function_count);
	object->states = NULL;
	objects_remove(object);
}
