#include "runtime/events/thread.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "arch/port.h"
#include "runtime/events/probe.h"
#include "runtime/events/reserve.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/stack_bounds.h"
#include "runtime/sys/sys.h"

_Static_assert(offsetof(struct thread, cursor) == THREAD_CURSOR &&
		       offsetof(struct thread, epoch) == THREAD_EPOCH &&
		       offsetof(struct thread, watch.sp) == THREAD_WATCH_SP &&
		       offsetof(struct thread, watch.return_address) == THREAD_WATCH_RETURN &&
		       offsetof(struct thread, watch.slot) == THREAD_WATCH_SLOT &&
		       offsetof(struct thread, owner) == THREAD_OWNER &&
		       offsetof(struct thread, awaited.sp) == THREAD_AWAITED_SP,
	       "the trampolines know this");
_Static_assert(1 + (NOTE_SIZE_LIMIT + SLOT_TAG_OFFSET - 1) / SLOT_TAG_OFFSET <= BLOCK_SLOTS,
	       "a note fits in a block");

#ifdef TARGET_THREAD_SIZE_LIMIT
_Static_assert(sizeof(struct thread) <= TARGET_THREAD_SIZE_LIMIT, "attaching finds room for it");
#endif

/* glibc allocates memory for the values of keys past these. */
enum { KEYS_WITHOUT_MALLOC = 32 };

__thread struct thread this_thread;
uintptr_t thread_id_offset;
static pthread_key_t exit_key = KEYS_WITHOUT_MALLOC;
static uintptr_t main_low, main_high;

static void close_block(struct thread *thread, bool last)
{
	struct thread_block block = thread->block;
	uint32_t room = room_at(thread->cursor);
	thread->cursor = 0;
	thread->block.info = NULL;
	if (!block.info)
		return;
	block.info->used = block.capacity - room;
	block.info->last = last;
	thread->position += block.info->used;
	process.backend->give(&block);
}

static bool open_block(struct thread *thread, uint64_t ticks, uint32_t wanted)
{
	struct thread_block block;
	if (!process.backend->take(&block, !thread->position && wanted < 64))
		return false;
	probe_sample(thread, &block);
	*block.info = (struct block_info){
		.stream = thread->stream,
		.process = process.number,
		.pid = process.pid,
		.tid = thread->tid,
		.pid_namespace = process.backend->pid_namespace,
		.ids_local = process.backend->ids_local || !thread->tid,
		.position = thread->position,
		.ticks = ticks,
	};
	store_release(&block.info->state, BLOCK_OPEN);
	thread->block = block;
	thread->cursor = (uintptr_t)block.slots;
	return true;
}

static bool change_block(struct thread *thread, uint32_t wanted)
{
	const struct backend *backend = process.backend;
	if (!thread->block.info && backend->may_have_blocks && !backend->may_have_blocks())
		return false;
	BLOCK_SIGNALS_IN_SCOPE();
	/* A signal handler may have changed the block already. */
	if (room_at(thread->cursor) >= wanted)
		return true;
	clock_check_coarse();
	uint64_t ticks = clock_coarse_ticks();
	close_block(thread, false);
	return open_block(thread, ticks, wanted);
}

static void count_drop(struct thread *thread)
{
	/* With no block, the fast path would keep moving the cursor until it looked valid. */
	thread->epoch = EPOCH_THREAD_DISABLED;
	uintptr_t cursor = load_relaxed(&thread->cursor);
	if (cursor < BLOCK_GUARD)
		target_local_swap(&thread->cursor, cursor, 0);
	/* An event that races with the end of the recording was not wanted, so it is not lost. */
	if (!epoch_is_recording())
		return;
	thread->position++;
	wide_count_add(process.backend->dropped, 1);
}

static struct slot *reserve(uint32_t count)
{
	struct slot *slot;
	while (!(slot = reserve_in_block(&this_thread, count))) {
		if (!change_block(&this_thread, count)) {
			count_drop(&this_thread);
			break;
		}
	}
	return slot;
}

void thread_note_busy(uint64_t start)
{
	uint64_t end = clock_ticks();
	/* Exact times for every change of block would spoil the coarse clock's sample. */
	bool matters = end - start >= load_relaxed(&coarse_clock->stale_ticks) / 2;
	struct slot *pair = process.in_trace && matters ? reserve_in_block(&this_thread, 2) : NULL;
	if (!pair)
		return;
	slot_fill(pair, tag_make_note(NOTE_BUSY_BEGIN, 0), 0, start);
	slot_fill(pair + 1, tag_make_note(NOTE_BUSY_END, 0), 0, end);
}

/* The change of block comes before an entry and after an exit, so the call is not charged for it.
 */
static __attribute__((noinline)) void record_in_new_block(uint32_t tag, uint64_t field,
							  uint64_t ticks)
{
	uint64_t start = ticks ? ticks : clock_ticks();
	bool is_entry = tag_kind(tag) == TAG_ENTRY;
	if (is_entry && change_block(&this_thread, 1)) {
		thread_note_busy(start);
		ticks = ticks_for(tag);
	}
	struct slot *slot = reserve(1);
	if (slot)
		slot_fill(slot, tag, field, ticks);
	if (slot && !is_entry && tag_kind(tag) != TAG_SITE)
		thread_note_busy(start);
}

void thread_record(uint32_t tag, uintptr_t sp, bool timed)
{
	uint64_t field = tag_kind(tag) == TAG_SITE ? (uint64_t)(intptr_t)sp : sp;
	uint64_t ticks = timed ? ticks_for(tag) : 0;
	struct slot *slot = reserve_in_block(&this_thread, 1);
	if (likely(slot))
		slot_fill(slot, tag, field, ticks);
	else
		record_in_new_block(tag, field, ticks);
}

void thread_record_values(uint32_t tag, uintptr_t sp, uint64_t ticks, const uint8_t *payload,
			  uint32_t size)
{
	bool is_entry = tag_kind(tag) == TAG_ENTRY;
	uint32_t count = (tag ? 2 : 1) + note_data_slots(size);
	uint64_t start = room_at(this_thread.cursor) < count ? clock_ticks() : 0;
	if (is_entry && start && change_block(&this_thread, count))
		thread_note_busy(start);
	ticks = is_entry ? ticks_for(tag) : ticks;
	struct slot *slots = reserve(count);
	if (slots)
		fill_values(slots, note_data_slots(size), is_entry, tag, sp, ticks, payload, size);
	if (slots && start && !is_entry)
		thread_note_busy(start);
}

void thread_note(enum note_type type, const uint64_t *words, size_t word_count, const void *bytes,
		 size_t size)
{
	uint32_t words_size = (uint32_t)word_count * 8, total = words_size + (uint32_t)size;
	/* Another thread may go on from these, with the same stack. */
	bool hands_over = type == NOTE_SWITCH || type == NOTE_FORK || type == NOTE_THREAD;
	uint64_t ticks = hands_over ? clock_ticks_for_order() : clock_coarse_ticks();
	struct slot *head = reserve(1 + note_data_slots(total));
	if (!head)
		return;
	for (uint32_t i = 0; i < total; i++)
		head[1 + i / SLOT_TAG_OFFSET].body[i % SLOT_TAG_OFFSET] =
			i < words_size ? (uint8_t)(words[i / 8] >> i % 8 * 8)
				       : ((const uint8_t *)bytes)[i - words_size];
	for (uint32_t i = 1; i <= note_data_slots(total); i++)
		head[i].tag = htole32(TAG_DATA);
	slot_fill(head, tag_make_note(type, total), 0, ticks);
}

void thread_note_named(enum note_type type, const uint64_t *words, size_t word_count)
{
	char name[17] = { 0 };
	sys(SYS_prctl, PR_GET_NAME, name);
	thread_note(type, words, word_count, name, text_length(name));
}

void thread_note_stack(enum note_type type, const stack_t *stack)
{
	uintptr_t low = (uintptr_t)stack->ss_sp;
	if (process.in_trace && thread_ready())
		thread_note(type, (uint64_t[]){ low, low + stack->ss_size }, 2, NULL, 0);
}

/* Other destructors may call traced code after this one. That opens one more block, which the
 * backend takes back once it sees that the thread is gone. */
static void at_thread_exit(void *value)
{
	struct thread *thread = value;
	BLOCK_SIGNALS_IN_SCOPE();
	sys_unmap(thread->awaited.calls, AWAITED_CALLS_SIZE);
	thread->awaited = (struct awaited_results){ 0 };
	if (!thread_ready())
		return;
	thread_note_named(NOTE_THREAD_EXIT, NULL, 0);
	close_block(thread, true);
}

static void watch_for_exit(void *thread)
{
	if (exit_key < KEYS_WITHOUT_MALLOC)
		pthread_setspecific(exit_key, thread);
}

void thread_prepare(bool on_main_thread)
{
	pthread_key_create(&exit_key, at_thread_exit);
	stack_bounds_of_main(&main_low, &main_high);
	if (on_main_thread) {
		this_thread.stack_low = main_low;
		this_thread.stack_high = main_high;
	}
}

static void find_stack(struct thread *thread)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	thread->stack_low = main_low;
	thread->stack_high = main_high;
	if (!thread_owns_address(here))
		stack_bounds_of_thread(&thread->stack_low, &thread->stack_high);
}

void thread_begin(void)
{
	struct thread *thread = &this_thread;
	BLOCK_SIGNALS_IN_SCOPE();
	if (thread->owner != thread_owner())
		*thread = (struct thread){ .epoch = EPOCH_THREAD_DISABLED,
					   .awaited.calls = thread->awaited.calls };
	if (thread->process != process.number) {
		/* A vfork child runs on its parent's thread, which must not get the child's id. */
		bool borrowed = (uint32_t)sys(SYS_getpid) != process.pid;
		if (!thread->stack_high)
			find_stack(thread);
		uint64_t words[] = { thread->stack_low, thread->stack_high, thread->fork_token };
		*thread = (struct thread){
			.epoch = EPOCH_THREAD_DISABLED,
			.process = process.number,
			.owner = thread_owner(),
			.awaited.calls = thread->awaited.calls,
			.stream = fetch_add(&process.backend->session->streams, 1) + 1,
			.tid = borrowed ? 0 : (uint32_t)sys(SYS_gettid),
			.stack_low = thread->stack_low,
			.stack_high = thread->stack_high,
		};
		/* Saving the vectors takes 3 kB, and attaching can find a thread on a small
		 * coroutine stack. The recorder sees by itself that such a thread has ended. */
		if (!process.attached || thread_owns_address((uintptr_t)__builtin_frame_address(0)))
			port_call_saving_vectors(watch_for_exit, thread);
		thread_note_named(NOTE_THREAD, words, COUNT_OF(words));
	}
}
