/* The first pass over a Fluoro trace: reads the headers and everything but the events. */
#pragma once

#include "trace/call_sites.h"
#include "trace/chunks.h"

enum {
	TRACE_CHUNK_LIMIT = 4 << 20,
	TRACE_THREAD_LIMIT = 1 << 20,
	TRACE_FUNCTION_LIMIT = 1 << 20, /* that are called */
	TRACE_NAMES_LIMIT = 256 << 20,
};

struct index_entry {
	uint64_t offset, position, first_ticks;
	uint32_t thread, events : 31, is_checkpoint : 1;
};

struct trace_clock {
	uint64_t origin;
	double ns_per_tick;
};

struct trace_index {
	struct chunk_file chunks;
	struct names names;
	struct sites sites;
	struct trace_clock clock;
	VEC(struct index_entry) entries; /* events and checkpoints, by thread and position */
};

bool index_build(struct trace_index *index, struct trace *trace, struct error *err);
void index_free(struct trace_index *index);

/* Ticks since the origin, limited so that no conversion or sum can overflow. */
static inline uint64_t clock_offset(const struct trace_clock *clock, uint64_t ticks)
{
	uint64_t limit = (uint64_t)(0x1p60 / MAX(clock->ns_per_tick, 1));
	return ticks < clock->origin ? 0 : MIN(ticks - clock->origin, limit);
}

static inline uint64_t clock_ns(const struct trace_clock *clock, uint64_t offset)
{
	return (uint64_t)(int64_t)((double)(int64_t)offset * clock->ns_per_tick);
}
