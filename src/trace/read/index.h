/* The first pass over a Fluoro trace. It reads every chunk's header, and the payloads of all chunks
 * but those of events. That gives the threads, the names, the clock's rate and a sorted list of the
 * event chunks, which native.c then reads in order. Damage becomes a warning. */
#pragma once

#include "trace/activity.h"
#include "trace/clock.h"
#include "trace/read/call_sites.h"
#include "trace/read/chunks.h"

struct index_entry {
	uint64_t offset, position, first_ticks; /* `position` counts slots in the thread's stream */
	uint32_t thread, events : 30, is_checkpoint : 1;
	uint32_t ends_before_window : 1; /* its whole thread does */
};

struct trace_index {
	struct chunk_file chunks;
	struct name_table names;
	struct call_site_table sites;
	struct trace_clock clock;
	struct trace_activity activity;
	VEC(struct index_entry) entries; /* events and checkpoints, by thread and position */
};

bool index_build(struct trace_index *index, struct trace *trace, struct time_window window,
		 struct error *err);
void index_sort(struct trace_index *index);
void index_free(struct trace_index *index);
