/* The general path: every sled that the fast trampoline does not record by itself. */
#include "arch/port.h"
#include "runtime/object.h"
#include "runtime/sys.h"
#include "runtime/tails.h"
#include "runtime/thread.h"

void sled_hit(const struct registers *registers)
{
	if (!thread_ready())
		return;
	uint32_t tag = port_tag(registers);
	enum tag_kind kind = tag_kind(tag);
	bool has_argument = kind == TAG_ENTRY_ARGUMENT;
	if (has_argument)
		kind = TAG_ENTRY;
	if (this_thread.watch.sp)
		tails_settle(registers, kind == TAG_ENTRY);
	if (kind == TAG_TAIL_COMPUTED)
		kind = tails_classify(registers);
	if (kind)
		thread_record(tag_make(kind, tag_function(tag)), port_stack_pointer(registers));
	if (has_argument)
		thread_note(NOTE_ARGUMENT, &(uint64_t){ port_first_argument(registers) }, 1, NULL,
			    0);
	uint32_t pass = PASS_RECORDING | (this_thread.watch.sp ? PASS_WATCHING : 0);
	this_thread.pass = this_thread.block.info ? pass : PASS_THREAD_BARRED;
}

/* Untraced, the program never reads the payload, so a bad pointer must not hurt it. */
static void note_payload(enum note_type type, const uint64_t *words, size_t word_count,
			 uintptr_t data)
{
	size_t size = (size_t)MIN(words[0], PAYLOAD_SIZE_LIMIT);
	bool in_live_stack = data >= (uintptr_t)&size && thread_owns_address((uintptr_t)&size) &&
			     thread_owns_address(data) && thread_owns_address(data + size);
	if (!in_live_stack && !sys_readable(data, size))
		size = 0;
	thread_note(type, words, word_count, (const void *)data, size);
}

void sled_hit_custom(const struct registers *registers)
{
	uintptr_t arguments[3];
	if (!thread_ready())
		return;
	port_event_arguments(registers, SLED_CUSTOM, arguments);
	/* Older compilers define only the low half of the size. */
	note_payload(NOTE_CUSTOM, &(uint64_t){ (uint32_t)arguments[1] }, 1, arguments[0]);
}

void sled_hit_typed(const struct registers *registers)
{
	uintptr_t arguments[3];
	if (!thread_ready())
		return;
	port_event_arguments(registers, SLED_TYPED, arguments);
	const struct object *object = objects_find(port_sled_key(registers));
	uint64_t type = object && object->short_event_types ? (uint16_t)arguments[0] : arguments[0];
	note_payload(NOTE_TYPED, (uint64_t[]){ (uint32_t)arguments[2], type }, 2, arguments[1]);
}
