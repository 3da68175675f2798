#include "runtime/tails.h"

#include "runtime/object.h"
#include "runtime/thread.h"

enum { STUB_HOPS = 3, ENTRY_SLED_WITHIN = 32, SMALLEST_PAGE = 4096 };

/* Follows a jump through linker stubs. Returns the traced function that it reaches, or 0, and
 * gives the first slot that a stub jumped through. */
static uintptr_t follow(struct jump jump, const uintptr_t **slot)
{
	*slot = NULL;
	for (int hop = 0; hop < STUB_HOPS && jump.kind != JUMP_NONE; hop++) {
		uintptr_t target = (uintptr_t)jump.target;
		if (jump.kind == JUMP_SLOT) {
			if (hop && !*slot)
				*slot = (const uintptr_t *)target;
			target = *(const uintptr_t *)target;
		}
		struct code code = objects_code(target);
		bool on;
		if (TARGET_OPS.find_entry(code, &on))
			return on ? target : 0;
		jump = TARGET_OPS.decode_stub(code);
	}
	return 0;
}

enum tag_kind tails_classify(const struct registers *registers)
{
	struct jump jump = port_tail_jump(registers);
	const uintptr_t *slot;
	if (jump.kind == JUMP_NONE)
		return 0;
	if (follow(jump, &slot))
		return TAG_TAIL;
	this_thread.watch = (struct tail_watch){ port_stack_pointer(registers),
						 port_return_address(registers), slot };
	return TAG_TAIL_OUT;
}

static bool is_entering(const struct registers *registers, uintptr_t function)
{
	return port_sled_address(registers) - function < ENTRY_SLED_WITHIN;
}

/* The entry has the tail caller's stack pointer and return address. So it ends that tail call,
 * unless the same instruction has made a new call. */
static bool has_arrived(const struct registers *registers, const struct tail_watch *watch)
{
	if (watch->slot && objects_find(*watch->slot) && is_entering(registers, *watch->slot))
		return true;
	const uintptr_t *unused;
	struct jump call = port_call_before(objects_code(watch->return_address - PORT_CALL_SIZE));
	if (call.kind == JUMP_NONE)
		return false;
	uintptr_t called = follow(call, &unused);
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
	} else if (sp < watch.sp && readable && port_call_is_over(watch.sp, watch.return_address)) {
		thread_note(NOTE_CALL_OVER, &(uint64_t){ watch.sp }, 1, NULL, 0);
	}
}
