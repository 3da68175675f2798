#include "runtime/events/probe.h"

#include "arch/port.h"
#include "format/arena.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/sys.h"

#ifndef TARGET_HAS_PROBE
#define TARGET_HAS_PROBE 0 /* compiles the call to port_probe out */
#endif

enum {
	BLOCKS_PER_SAMPLE = 32,
	WARMING_EVENTS = 15,
	EVENTS = WARMING_EVENTS + 1 + PROBE_SAMPLE_EVENTS,
	/* A sample that takes this many times the fastest one was interrupted. */
	INTERRUPTED = 3,
};

void probe_sample(struct thread *thread, const struct thread_block *block)
{
	static uint32_t blocks, fastest = UINT32_MAX / INTERRUPTED;
	if (!TARGET_HAS_PROBE || !process.backend->report_probe || !clock_uses_counter ||
	    !thread->position || fetch_add(&blocks, 1) % BLOCKS_PER_SAMPLE)
		return;
	uint32_t epoch = thread->epoch;
	thread->epoch = load_relaxed(&process_epoch.value);
	thread->cursor = (uintptr_t)block->slots;
	port_probe(EVENTS / 2);
	uint64_t ticks =
		slot_ticks(&block->slots[EVENTS - 1]) - slot_ticks(&block->slots[WARMING_EVENTS]);
	memset(block->slots, 0, thread->cursor - (uintptr_t)block->slots);
	thread->epoch = epoch;
	if (!ticks || ticks > (uint64_t)load_relaxed(&fastest) * INTERRUPTED)
		return;
	store_relaxed(&fastest, (uint32_t)MIN(ticks, load_relaxed(&fastest)));
	process.backend->report_probe((uint32_t)ticks);
}
