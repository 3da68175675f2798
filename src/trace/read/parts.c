#include "trace/read/parts.h"

/* Opening a chunk costs as much as this many events. */
enum { CHUNK_WORK = 200 };

/* A forked child begins with its parent's calls. Call sites and values add to the catalog while
 * they are read. A self-recorded trace names all its functions, so it does not show which ran. */
bool parts_are_possible(const struct trace *trace, const struct trace_index *index)
{
	return trace->processes.count == 1 && !(trace->flags & TRACE_SELF_RECORDED) &&
	       !trace->toggles.count && !trace->options.ring_size && !trace->events_dropped &&
	       !trace->layouts.count && !index->sites.payloads.count &&
	       index->names.records.count <= TRACE_FUNCTION_LIMIT;
}

size_t parts_divide(const struct trace_index *index, struct entry_range *out, size_t wanted)
{
	const struct index_entry *first = index->entries.items, *end = first + index->entries.count;
	uint64_t all = 0, done = 0;
	size_t count = 1;
	for (const struct index_entry *entry = first; entry < end; entry++)
		all += entry->events + CHUNK_WORK;
	out[0] = (struct entry_range){ first, end };
	for (const struct index_entry *entry = first; entry < end && count < wanted; entry++) {
		bool can_begin = entry > out[count - 1].first &&
				 (entry->thread != entry[-1].thread ||
				  (entry->is_checkpoint && !entry[-1].is_checkpoint &&
				   entry + 1 < end && entry[1].thread == entry->thread));
		if (can_begin && done >= all / wanted * count) {
			out[count - 1].end = entry;
			out[count++] = (struct entry_range){ entry, end };
		}
		done += entry->events + CHUNK_WORK;
	}
	return count;
}
