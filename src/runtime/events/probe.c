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
	COARSE_SAMPLES = 8,
	EVENTS = WARMING_EVENTS + 1 + PROBE_SAMPLE_EVENTS,
	/* A sample that takes this many times the fastest one was interrupted. */
	INTERRUPTED = 3,
};

static uint64_t time_events(const struct slot *slots)
{
	port_probe(EVENTS / 2, false);
	return slot_ticks(&slots[EVENTS - 1]) - slot_ticks(&slots[WARMING_EVENTS]);
}

/* Their own times are too coarse, and so many more are timed from outside. */
static uint64_t time_coarse_events(void)
{
	uint64_t start = clock_ticks();
	port_probe(COARSE_SAMPLES * PROBE_SAMPLE_EVENTS / 2, true);
	return (clock_ticks() - start) / COARSE_SAMPLES;
}

void probe_sample(struct thread *thread, const struct thread_block *block)
{
	static uint32_t blocks, fastest = UINT32_MAX / INTERRUPTED;
	if (!TARGET_HAS_PROBE || !process.backend->report_probe || !clock_uses_counter ||
	    !thread->position || fetch_add(&blocks, 1) % BLOCKS_PER_SAMPLE)
		return;
	uint32_t epoch = thread->epoch;
	thread->epoch = load_relaxed(&process_epoch.value);
	thread->cursor = (uintptr_t)block->slots;
	uint64_t ticks = clock_has_coarse() ? time_coarse_events() : time_events(block->slots);
	memset(block->slots, 0, thread->cursor - (uintptr_t)block->slots);
	thread->epoch = epoch;
	if (!ticks || ticks > (uint64_t)load_relaxed(&fastest) * INTERRUPTED)
		return;
	store_relaxed(&fastest, (uint32_t)MIN(ticks, load_relaxed(&fastest)));
	process.backend->report_probe((uint32_t)ticks);
}
