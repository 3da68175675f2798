/* The general path: the C code for every sled that a fast trampoline cannot record by itself. It
 * applies a new patch generation, tells the listener, records the event, and then lets the thread
 * take the fast path again. */
#include "runtime/events/sleds.h"

#include "arch/port.h"
#include "runtime/events/capture.h"
#include "runtime/events/tails.h"
#include "runtime/events/thread.h"
#include "runtime/patch/generation.h"
#include "runtime/patch/stub_images.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/sys.h"

static sled_listener *listener;

bool fluoro_listen_v1(sled_listener *new_listener, bool to_every_sled)
{
	store_release(&listener, new_listener);
	process.has_listener = new_listener;
	process_disable_fast_path(to_every_sled);
	return process.backend;
}

/* Tells the listener of an entry, exit or tail call. True if it is to be recorded. */
static bool report_call(const struct registers *registers)
{
	static const uint8_t sled_kinds[] = {
		[TAG_ENTRY] = SLED_ENTRY,        [TAG_ENTRY_ARGUMENT] = SLED_ENTRY_ARGUMENT,
		[TAG_EXIT] = SLED_EXIT,          [TAG_TAIL] = SLED_TAIL,
		[TAG_TAIL_COMPUTED] = SLED_TAIL,
	};
	uint32_t tag = port_tag(registers);
	uintptr_t address = port_sled_key(registers);
	const struct object *object = objects_find(address);
	if (!object || object->image ||
	    (tag_kind(tag) == TAG_TAIL_COMPUTED && port_tail_jump(registers).kind == JUMP_NONE))
		return true;
	return listener(&(struct sled_report){ .kind = sled_kinds[tag_kind(tag)],
					       .function = tag_function(tag) - object->first_id + 1,
					       .address = address,
					       .arguments = { port_first_argument(registers) } });
}

static void open_fast_path(void)
{
	uint32_t epoch = epoch_for(this_thread.process) |
			 (this_thread.watch.sp ? EPOCH_WATCHING : 0) |
			 (this_thread.awaited.count ? EPOCH_AWAITING : 0);
	this_thread.epoch =
		this_thread.block.info && clock_uses_counter ? epoch : EPOCH_THREAD_DISABLED;
}

static void check_generation(void)
{
	if (likely(!generation_is_due()))
		return;
	uint64_t start = clock_ticks();
	if (generation_apply() && thread_ready())
		thread_note_busy(start);
}

/* The recorder knows a stub only by where it was planned to be. */
static uintptr_t site_origin(const struct registers *registers)
{
	uintptr_t key = port_sled_key(registers);
	const struct object *object = stub_images_next(NULL) ? objects_find(key) : NULL;
	return object && object->image ? key - (uintptr_t)stub_image_shift(object->image) : key;
}

void sled_hit_tail(const struct registers *registers)
{
	if (unlikely(this_thread.epoch != load_relaxed(&process_epoch.value) ||
		     !this_thread.epoch)) {
		sled_hit(registers);
		return;
	}
	uint32_t tag = tag_make(tails_classify(registers), tag_function(port_tag(registers)));
	thread_record(tag, port_stack_pointer(registers), !tag_needs_no_time(tag));
}

void sled_hit(const struct registers *registers)
{
	uint32_t tag = port_tag(registers);
	check_generation();
	/* A new thread's epoch is zero, which would match the zeroed epoch after a fork. */
	if (unlikely(this_thread.epoch == EPOCH_FORKED))
		this_thread.epoch = EPOCH_THREAD_DISABLED;
	if ((load_acquire(&listener) && tag != TAG_RETURN && !report_call(registers)) ||
	    !thread_ready())
		return;
	enum tag_kind kind = tag_kind(tag);
	bool has_argument = kind == TAG_ENTRY_ARGUMENT;
	if (has_argument)
		kind = TAG_ENTRY;
	if (this_thread.watch.sp || kind == TAG_ENTRY)
		tails_settle(registers, kind == TAG_ENTRY);
	if (kind == TAG_TAIL_COMPUTED)
		kind = tails_classify(registers);
	if (kind == TAG_ENTRY && process.call_sites)
		thread_record(tag_make(TAG_SITE, tag_function(tag)),
			      port_return_address(registers) - site_origin(registers), false);
	if (kind && process.captures)
		capture_record(registers, tag_make(kind, tag_function(tag)));
	else if (kind)
		thread_record(tag_make(kind, tag_function(tag)), port_stack_pointer(registers),
			      true);
	if (has_argument)
		thread_note(NOTE_ARGUMENT, &(uint64_t){ port_first_argument(registers) }, 1, NULL,
			    0);
	open_fast_path();
}

/* Without tracing the payload is never read, so a bad pointer must not crash the program now. */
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

static bool report_event(const struct sled_report *report)
{
	return (!load_acquire(&listener) || listener(report)) && thread_ready();
}

void sled_hit_custom(const struct registers *registers)
{
	struct sled_report report = { .kind = SLED_CUSTOM, .address = port_sled_key(registers) };
	uintptr_t *arguments = report.arguments;
	port_event_arguments(registers, SLED_CUSTOM, arguments);
	arguments[1] = (uint32_t)arguments[1]; /* older compilers define only the low half */
	if (report_event(&report))
		note_payload(NOTE_CUSTOM, &(uint64_t){ arguments[1] }, 1, arguments[0]);
}

void sled_hit_typed(const struct registers *registers)
{
	struct sled_report report = { .kind = SLED_TYPED, .address = port_sled_key(registers) };
	uintptr_t *arguments = report.arguments;
	port_event_arguments(registers, SLED_TYPED, arguments);
	const struct object *object = objects_find(report.address);
	if (object && object->short_event_types)
		arguments[0] = (uint16_t)arguments[0];
	arguments[2] = (uint32_t)arguments[2];
	if (report_event(&report))
		note_payload(NOTE_TYPED, (uint64_t[]){ arguments[2], arguments[0] }, 2,
			     arguments[1]);
}
