/* A thread's side of the recording: its current block, and the C functions that write events and
 * notes to it. The trampolines read and write the first fields of struct thread directly. All but
 * thread_prepare is safe in a signal handler. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "runtime/process.h"

/* The last TAG_TAIL_OUT, until the next event shows whether that call is over. */
struct tail_watch {
	uintptr_t sp; /* 0 if there is none */
	uintptr_t return_address;
	const uintptr_t *slot; /* its import slot, which may not be bound yet; or NULL */
};

enum { AWAITED_LIMIT = 12 };
#define AWAITED_CALLS_SIZE (AWAITED_LIMIT * sizeof(struct awaited_call))

/* The calls whose result needs more than their exit has, outermost first; see capture.h. */
struct awaited_results {
	uintptr_t sp; /* of the last, or 0 */
	uint32_t count;
	struct awaited_call {
		uintptr_t sp, kept;
		uint32_t function;
	} * calls; /* mapped on first use: an attached runtime has little room for variables */
};

struct thread {
	uintptr_t cursor; /* the next slot */
	uint32_t epoch;
	uint32_t process; /* the fields below are stale unless this is process.number */
	struct tail_watch watch;
	uint32_t owner; /* see thread_id_offset */
	struct awaited_results awaited;
	struct thread_block block;
	uint32_t stream, tid;
	uint64_t position;
	uint64_t fork_token;
	uintptr_t stack_low, stack_high;
};

extern __thread struct thread this_thread __attribute__((tls_model("initial-exec")));

#ifndef TARGET_THREAD_POINTER
#define TARGET_THREAD_POINTER() ((uintptr_t)pthread_self())
#endif

/* glibc does not know of an attached runtime's variables, and so does not clear them when it gives
 * a dead thread's stack to a new one. Each entry therefore compares `owner` with the id that glibc
 * keeps at this distance from the thread pointer. It is 0 unless the runtime was attached. */
extern uintptr_t thread_id_offset;

static inline uint32_t thread_owner(void)
{
	return thread_id_offset ? *(const uint32_t *)(TARGET_THREAD_POINTER() + thread_id_offset)
				: 0;
}

/* Call this once, before any thread records. */
void thread_prepare(bool on_main_thread);
void thread_begin(void);

/* True if events are wanted. It starts the thread's stream, so call it before those below. */
static inline bool thread_ready(void)
{
	if (unlikely(!epoch_is_recording()) && !process_is_recording())
		return false;
	if (unlikely(this_thread.process != process.number || this_thread.owner != thread_owner()))
		thread_begin();
	return true;
}

static inline bool thread_owns_address(uintptr_t address)
{
	return address >= this_thread.stack_low && address < this_thread.stack_high;
}

void thread_record(uint32_t tag, uintptr_t sp, bool timed);
/* Records an entry and its arguments, or else a result and the exit at `ticks`, if `tag` is not 0.
 * Nothing can come between the two. The payload is read in whole slots. */
void thread_record_values(uint32_t tag, uintptr_t sp, uint64_t ticks, const uint8_t *payload,
			  uint32_t size);
/* Says that the time since `start` went to the runtime, so that readers can take it out. */
void thread_note_busy(uint64_t start);
/* The payload is `word_count` integers, then `size` bytes. */
void thread_note(enum note_type type, const uint64_t *words, size_t word_count, const void *bytes,
		 size_t size);
/* The same, with the thread's name for the bytes. */
void thread_note_named(enum note_type type, const uint64_t *words, size_t word_count);
/* Records the bounds of another stack. It calls thread_ready by itself. */
void thread_note_stack(enum note_type type, const stack_t *stack);
