#include "runtime/events/tails.h"

#include "runtime/events/exact_tails.h"
#include "runtime/events/thread.h"
#include "runtime/patch/object.h"
#include "runtime/patch/tail_cache.h"
#include "runtime/sys/sys.h"

enum { STUB_HOPS = 3, ENTRY_SLED_WITHIN = 32 };

struct destination {
	uintptr_t function;    /* if it is traced, and otherwise 0 */
	const uintptr_t *slot; /* the first import slot that a stub jumped through */
	uintptr_t last;        /* as far as the jump could be followed */
	bool final;            /* lazy binding cannot change the result */
};

/* Follows a jump through linker stubs. */
static struct destination follow(struct jump jump)
{
	struct destination found = { 0 };
	for (int hop = 0; hop < STUB_HOPS && jump.kind != JUMP_NONE; hop++) {
		uintptr_t target = (uintptr_t)jump.target;
		if (jump.kind == JUMP_SLOT) {
			if (hop && !found.slot)
				found.slot = (const uintptr_t *)target;
			target = *(const uintptr_t *)target;
		}
		struct code code = objects_code(target);
		bool on;
		if (TARGET_OPS.find_entry(code, &on))
			return (struct destination){ .function = on && !tail_cache_avoids(target)
									 ? target
									 : 0,
						     .final = !found.slot };
		found.last = target;
		found.final = !code.size || !found.slot;
		jump = TARGET_OPS.decode_stub(code);
	}
	return found;
}

enum tag_kind tails_classify(const struct registers *registers)
{
	struct jump jump = port_tail_jump(registers);
	if (jump.kind == JUMP_NONE)
		return 0;
	struct destination found = follow(jump);
	if (found.function)
		return TAG_TAIL;
	uintptr_t key = port_sled_key(registers);
	uintptr_t return_address = port_return_address(registers);
	if (exact_tails_on)
		return_address =
			exact_tails_watch(registers, found.last, found.final ? NULL : found.slot);
	else if (found.final && jump.kind == JUMP_DIRECT)
		store_relaxed(&known_tails_out[KNOWN_TAILS_INDEX(key)], key);
	this_thread.watch =
		(struct tail_watch){ port_stack_pointer(registers), return_address, found.slot };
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
	if (exact_tails_is_stub(watch->return_address))
		return true;
	if (watch->slot && objects_find(*watch->slot) && is_entering(registers, *watch->slot))
		return true;
	struct jump call = port_call_before(objects_code(watch->return_address - PORT_CALL_SIZE));
	if (call.kind == JUMP_NONE)
		return false;
	uintptr_t called = follow(call).function;
	return called && !is_entering(registers, called);
}

void tails_settle(const struct registers *registers, bool is_entry)
{
	struct tail_watch watch = this_thread.watch;
	uintptr_t sp = port_stack_pointer(registers);
	this_thread.watch.sp = 0;
	if (!is_entry)
		return;
	bool readable = (thread_owns_address(sp) && thread_owns_address(watch.sp)) ||
			(sp ^ watch.sp) < SMALLEST_PAGE;
	if (sp == watch.sp && port_return_address(registers) == watch.return_address) {
		if (has_arrived(registers, &watch))
			thread_note(NOTE_TAIL_ARRIVED, NULL, 0, NULL, 0);
	} else if (sp < watch.sp && readable &&
		   port_call_is_over(registers, watch.sp, watch.return_address)) {
		thread_note(NOTE_CALL_OVER, &(uint64_t){ watch.sp }, 1, NULL, 0);
	}
}
