#include "runtime/events/probe.h"

#include "arch/port.h"
#include "format/arena.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/sys.h"

#ifndef TARGET_HAS_FAST_PATH
#define TARGET_HAS_FAST_PATH 0
#endif

enum {
	BLOCKS_PER_SAMPLE = 32,
	WARMING_EVENTS = 15,
	COARSE_SAMPLES = 8,
	WORK_SAMPLES = 4,
	WORK_STEPS = 5,
	EVENTS = WARMING_EVENTS + 1 + PROBE_SAMPLE_EVENTS,
	/* A sample that takes this many times the fastest one was interrupted. */
	INTERRUPTED = 3,
};

/* About as long as the smallest functions that do anything. */
static ALWAYS_INLINE uintptr_t work(uintptr_t value)
{
#pragma GCC unroll 8
	for (int i = 0; i < WORK_STEPS; i++) {
		value *= value;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}

/* Some CPUs go on with the program while they read the clock. So this is what events add to a
 * little work, which is less than they take when they follow each other. */
static uint64_t time_events(const struct slot *slots)
{
	uintptr_t value = 0;
	for (int i = 0; i < EVENTS / 2; i++) {
		value = work(value);
		port_probe(1, false);
	}
	uint64_t both = slot_ticks(&slots[EVENTS - 1]) - slot_ticks(&slots[WARMING_EVENTS]);
	uint64_t start = clock_ticks();
	for (int i = 0; i < WORK_SAMPLES * PROBE_SAMPLE_EVENTS / 2; i++)
		value = work(value);
	uint64_t alone = (clock_ticks() - start) / WORK_SAMPLES;
	return alone < both / 2 ? both - alone : 0;
}

/* Their own times are too coarse, and so many more are timed from outside. */
static uint64_t time_coarse_events(void)
{
	uint64_t start = clock_ticks();
	port_probe(COARSE_SAMPLES * PROBE_SAMPLE_EVENTS / 2, true);
	return (clock_ticks() - start) / COARSE_SAMPLES;
}

/* The general path may write more slots than events, and must leave a tail call's watch alone. */
static uint64_t time_general_events(struct thread *thread)
{
	struct tail_watch watch = thread->watch;
	thread->watch.sp = 0;
	port_probe(WARMING_EVENTS / 2, false);
	uint64_t start = clock_ticks();
	port_probe(PROBE_SAMPLE_EVENTS / 2, false);
	uint64_t ticks = clock_ticks() - start;
	thread->watch = watch;
	return ticks;
}

/* Handlers must not hear of the probe's calls. */
static bool can_probe(void)
{
	return process.backend->report_probe &&
	       (TARGET_HAS_FAST_PATH ? clock_uses_counter : !process.has_listener);
}

void probe_sample(struct thread *thread, const struct thread_block *block)
{
	static uint32_t blocks, fastest;
	if (!can_probe() || !thread->position || fetch_add(&blocks, 1) % BLOCKS_PER_SAMPLE)
		return;
	uint32_t epoch = thread->epoch;
	thread->epoch = load_relaxed(&process_epoch.value);
	thread->cursor = (uintptr_t)block->slots;
	uint64_t ticks = !TARGET_HAS_FAST_PATH ? time_general_events(thread)
			 : clock_has_coarse()  ? time_coarse_events()
					       : time_events(block->slots);
	memset(block->slots, 0, thread->cursor - (uintptr_t)block->slots);
	thread->epoch = epoch;
	/* The first sample is only a yardstick, since nothing shows whether it was interrupted. */
	uint32_t yardstick = load_relaxed(&fastest);
	if (ticks && ticks <= (yardstick ? yardstick : UINT32_MAX))
		store_relaxed(&fastest, (uint32_t)ticks);
	if (ticks && ticks <= (uint64_t)yardstick * INTERRUPTED)
		process.backend->report_probe((uint32_t)ticks);
}
