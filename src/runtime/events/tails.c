#include "runtime/events/tails.h"

#include "runtime/events/return_stubs.h"
#include "runtime/events/thread.h"
#include "runtime/patch/detours.h"
#include "runtime/patch/imports.h"
#include "runtime/patch/object.h"
#include "runtime/patch/tail_cache.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/sys.h"

enum { STUB_HOPS = 8, ENTRY_SLED_WITHIN = 32 };

struct destination {
	uintptr_t function;    /* if it is traced, and otherwise 0 */
	const uintptr_t *slot; /* the first slot that a stub jumped through */
	const char *import;    /* the name that the loader binds that slot by, or NULL */
	uintptr_t last;        /* as far as the jump could be followed */
	bool unbound;          /* lazy binding may yet change the result */
};

static uintptr_t target_of(struct jump jump)
{
	return jump.kind == JUMP_SLOT ? *(const uintptr_t *)(uintptr_t)jump.target
				      : (uintptr_t)jump.target;
}

/* Follows a jump through linker stubs. */
static struct destination follow(uintptr_t target)
{
	struct destination found = { 0 };
	for (int hop = 0; hop < STUB_HOPS; hop++) {
		const struct object *object = objects_find(target);
		struct code code = object_code(object, target);
		bool on;
		found.last = target;
		found.unbound = false;
		if (TARGET_OPS.find_entry(code, &on)) {
			found.function = on && !tail_cache_avoids(target) ? target : 0;
			target = !found.function && object->image
					 ? detours_past_import(object, target)
					 : 0;
			if (!target)
				break;
			continue;
		}
		found.unbound = found.import && code.size;
		struct jump jump = TARGET_OPS.decode_stub(code);
		if (jump.kind == JUMP_NONE)
			break;
		if (jump.kind == JUMP_SLOT && !found.slot) {
			found.slot = (const uintptr_t *)(uintptr_t)jump.target;
			found.import = imports_name_of_slot(object->bias, found.slot);
		}
		target = target_of(jump);
	}
	return found;
}

static enum tail_target judge(const struct destination *found)
{
	/* A slot that is no import is a variable, and may lead elsewhere next time. */
	if (found->function && (!found->slot || found->import || !return_stubs_on))
		return TARGET_TRACED;
	return return_stubs_suit(found->unbound ? 0 : found->last, found->import)
		       ? TARGET_WATCHABLE
		       : TARGET_UNWATCHABLE;
}

/* `unbound_slot` is set if the loader has yet to say where the jump leads. */
static __attribute__((noinline)) enum tail_target learn(uintptr_t target,
							const uintptr_t **unbound_slot)
{
	uint64_t start = clock_ticks();
	uint32_t version = tail_cache_version();
	struct destination found = follow(target);
	/* The loader binds an import during the first call. */
	found.unbound &= tail_cache_find(target) != TARGET_SEEN_ONCE;
	enum tail_target answer = judge(&found);
	*unbound_slot = found.unbound ? found.slot : NULL;
	if (answer != TARGET_TRACED || !found.slot || found.import)
		tail_cache_add(target, found.unbound ? TARGET_SEEN_ONCE : answer, version);
	thread_note_busy(start);
	return answer;
}

enum tag_kind tails_classify(const struct registers *registers)
{
	struct jump jump = port_tail_jump(registers);
	if (jump.kind == JUMP_NONE)
		return 0;
	const uintptr_t target = target_of(jump), *slot = NULL;
	enum tail_target answer = tail_cache_find(target);
	if (unlikely(answer >= TARGET_SEEN_ONCE))
		answer = learn(target, &slot);
	if (answer == TARGET_TRACED)
		return TAG_TAIL;
	if (answer == TARGET_WATCHABLE && return_stubs_insert(registers))
		return TAG_TAIL_WATCHED;
	this_thread.watch = (struct tail_watch){ port_stack_pointer(registers),
						 port_return_address(registers), slot };
	this_thread.epoch |= EPOCH_WATCHING;
	return TAG_TAIL_OUT;
}

static bool is_entering(const struct registers *registers, uintptr_t function)
{
	return port_sled_key(registers) - function < ENTRY_SLED_WITHIN;
}

/* This entry has the same stack pointer and return address as the watched tail call. So it is that
 * call's target, unless the call has returned and the same instruction has made a new one. */
static bool has_arrived(const struct registers *registers, const struct tail_watch *watch)
{
	if (watch->slot && is_entering(registers, follow(*watch->slot).last))
		return true;
	struct jump call = port_call_before(objects_code(watch->return_address - PORT_CALL_SIZE));
	if (call.kind == JUMP_NONE)
		return false;
	uintptr_t called = follow(target_of(call)).function;
	return called && !is_entering(registers, called);
}

/* Whether this entry, further down the stack, is a callback from the code that the watched call
 * jumped to. An old return address can survive on the stack, so that alone does not show it; and a
 * call that adopted the wrong callees would be blamed for their time. */
static bool is_callback(const struct registers *registers, const struct tail_watch *watch)
{
	uintptr_t sp = port_stack_pointer(registers);
	bool readable = (thread_owns_address(sp) && thread_owns_address(watch->sp)) ||
			(sp ^ watch->sp) < SMALLEST_PAGE;
	/* On another stack, this entry says nothing of the call. */
	return !readable || (!objects_find(port_return_address(registers)) &&
			     !port_call_is_over(registers, watch->sp, watch->return_address));
}

void tails_settle(const struct registers *registers, bool is_entry)
{
	struct tail_watch watch = this_thread.watch;
	uintptr_t sp = port_stack_pointer(registers);
	this_thread.watch.sp = 0;
	if (!is_entry)
		return;
	if (return_stubs_remove(registers) ||
	    (sp == watch.sp && port_return_address(registers) == watch.return_address &&
	     has_arrived(registers, &watch)))
		thread_note(NOTE_TAIL_ARRIVED, NULL, 0, NULL, 0);
	else if (sp < watch.sp && !is_callback(registers, &watch))
		thread_note(NOTE_CALL_OVER, &(uint64_t){ watch.sp }, 1, NULL, 0);
}
