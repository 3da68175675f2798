#include "trace/read/index.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/units.h"
#include "trace/clock_rate.h"
#include "trace/layouts.h"
#include "trace/read/header.h"
#include "trace/read/index_window.h"

enum { WARNING_LENGTH_LIMIT = 8192 };
/* These count only what the window needs. */
enum { ENTRY_LIMIT = 1 << 27, THREAD_LIMIT = 1 << 24, CONTROL_LIMIT = 1 << 26 };
/* A list that is shorter than this is not worth cutting to the window. */
enum { SHORTEST_CUT = 1 << 16 };

struct index_scan {
	struct trace_index *index;
	struct trace *trace;
	struct trace_header header;
	struct map threads, processes; /* the file's numbers to index + 1 */
	struct clock_rate rate;
	struct time_window window;
	bool clock_only;                    /* this pass only finds the clock's rate */
	size_t entries_kept, controls_kept; /* by the last cut to the window */
	uint64_t length, chunk_count;
	bool damaged;
	byte_vec payload;
	control_vec control_events;
};

static uint32_t process_index(struct index_scan *scan, const struct chunk_header *header)
{
	if (!map_get(&scan->processes, header->process)) {
		vec_push(&scan->trace->processes,
			 (struct trace_process){ .pid = header->pid, .start = UINT64_MAX });
		map_put(&scan->processes, header->process, scan->trace->processes.count);
	}
	return (uint32_t)map_get(&scan->processes, header->process) - 1;
}

/* Times stay in ticks until the end of the scan, when the rate of the clock is known. */
static void add_events(struct index_scan *scan, const struct chunk *chunk)
{
	const struct chunk_header *header = &chunk->header;
	struct trace *trace = scan->trace;
	if (!map_get(&scan->threads, header->stream)) {
		vec_push(&trace->threads,
			 (struct trace_thread){ .process = process_index(scan, header),
						.tid = header->tid,
						.stream = header->stream,
						.start = UINT64_MAX });
		map_put(&scan->threads, header->stream, trace->threads.count);
	}
	uint32_t number = (uint32_t)map_get(&scan->threads, header->stream) - 1;
	struct trace_thread *thread = &trace->threads.items[number];
	struct trace_process *process = &trace->processes.items[thread->process];
	thread->start = MIN(thread->start, header->first_ticks);
	thread->end = MAX(thread->end, header->last_ticks);
	process->start = MIN(process->start, thread->start);
	process->end = MAX(process->end, thread->end);
	bool is_checkpoint = header->type == CHUNK_CHECKPOINT;
	uint32_t events = is_checkpoint ? 0 : header->events;
	trace->events_expected += events;
	bool over = header->flags & CHUNK_ENDS_STREAM && scan->window.from &&
		    clock_time(&scan->index->clock, header->last_ticks) < scan->window.from;
	vec_push(&scan->index->entries,
		 (struct index_entry){ chunk->offset, header->position, header->first_ticks, number,
				       events & CHUNK_SLOT_LIMIT, is_checkpoint, over });
}

static bool add_ending(struct index_scan *scan, const struct chunk_header *header)
{
	struct cursor c = cursor_over(scan->payload.items, scan->payload.count);
	uint64_t kind = cursor_varint(&c), code = cursor_varint(&c);
	if (c.overrun || kind > ENDING_RUNNING)
		return false;
	uint32_t number = process_index(scan, header);
	struct trace_process *process = &scan->trace->processes.items[number];
	process->ending = (enum ending_kind)kind;
	process->code = (int)(code & 0xff);
	process->end = MAX(process->end, header->last_ticks);
	return true;
}

static void report_damage(struct index_scan *scan, uint64_t from, uint64_t to)
{
	scan->damaged = true;
	if (to == scan->index->chunks.file.size)
		trace_warn(scan->trace,
			   "the trace is cut short or damaged from byte %" PRIu64 " on: the events "
			   "recorded after that are missing",
			   from);
	else
		trace_warn(scan->trace,
			   "bytes %" PRIu64 " to %" PRIu64
			   " are damaged: what they held is missing",
			   from, to);
}

static bool is_outside_window(const struct index_scan *scan, const struct chunk_header *header)
{
	const struct trace_clock *clock = &scan->index->clock;
	return clock_time(clock, header->last_ticks) < scan->window.from ||
	       clock_time(clock, header->first_ticks) > scan->window.to;
}

static bool add_chunk(struct index_scan *scan, struct chunk *chunk)
{
	const struct chunk_header *header = &chunk->header;
	if (header->latest.ticks) {
		if (!scan->rate.begun)
			scan->index->clock.origin = header->origin.ticks;
		clock_rate_add(&scan->rate, header->origin);
		clock_rate_add(&scan->rate, header->latest);
	}
	if (scan->clock_only)
		return true;
	if (header->type > CHUNK_HEADER)
		return true; /* a type from a later version, which is safe to skip */
	if (header->type == CHUNK_ACTIVITY && is_outside_window(scan, header))
		return true;
	if (header->type != CHUNK_EVENTS && header->type != CHUNK_CHECKPOINT &&
	    !chunk_load(&scan->index->chunks, chunk, &scan->payload))
		return false;
	switch (header->type) {
	case CHUNK_EVENTS:
	case CHUNK_CHECKPOINT:
		if (header->slots || header->type == CHUNK_CHECKPOINT)
			add_events(scan, chunk);
		return true;
	case CHUNK_CONTROL:
		return control_events_add(&scan->control_events, &scan->payload);
	case CHUNK_NAMES:
		return names_add(&scan->index->names, scan->trace, &scan->payload);
	case CHUNK_LAYOUTS:
		scan->trace->functions_by_id = &scan->index->names.functions;
		return layouts_add(scan->trace, &scan->payload, &scan->index->names.size);
	case CHUNK_SITES:
		return sites_add(&scan->index->sites, &scan->payload);
	case CHUNK_ACTIVITY:
		return activity_add_chunk(&scan->index->activity, chunk, &scan->payload);
	case CHUNK_PLACES:
		return activity_add_places(&scan->index->activity, scan->trace->catalog,
					   &scan->payload);
	case CHUNK_HEADER:
		return header_replace(&scan->header, &scan->payload, scan->index->chunks.swapped);
	case CHUNK_ENDING:
		return add_ending(scan, header);
	case CHUNK_WARNING:
		scan->payload.count = MIN(scan->payload.count, WARNING_LENGTH_LIMIT);
		vec_push(&scan->payload, '\0');
		trace_warn(scan->trace, "%s", scan->payload.items);
		return true;
	default:
		return false;
	}
}

static bool has_window(const struct index_scan *scan)
{
	return scan->window.from || scan->window.to != UINT64_MAX;
}

static void cut_to_window(struct index_scan *scan)
{
	struct trace_index *index = scan->index;
	if (scan->control_events.count > 2 * scan->controls_kept + SHORTEST_CUT) {
		index_window_cut_control(&index->clock, &scan->control_events, scan->window);
		scan->controls_kept = scan->control_events.count;
	}
	if (index->entries.count <= 2 * scan->entries_kept + SHORTEST_CUT)
		return;
	index_window_cut(index, scan->trace, scan->window);
	scan->entries_kept = index->entries.count;
	map_free(&scan->threads);
	vec_each (thread, &scan->trace->threads)
		map_intern(&scan->threads, thread->stream);
}

static bool refuse_size(const struct trace *trace, uint64_t limit, const char *what,
			struct error *err)
{
	return fail(
		err, ERROR_LIMIT,
		"%s holds more than the limit of %s %s; read a shorter part with --from and --to",
		trace->path, units_count(limit).text, what);
}

static bool within_limits(const struct index_scan *scan, struct error *err)
{
	const struct trace *trace = scan->trace;
	if (scan->index->entries.count > ENTRY_LIMIT)
		return refuse_size(trace, ENTRY_LIMIT, "chunks", err);
	if (scan->control_events.count > CONTROL_LIMIT)
		return refuse_size(trace, CONTROL_LIMIT, "changes to the recording", err);
	if (trace->threads.count > THREAD_LIMIT)
		return refuse_size(trace, THREAD_LIMIT, "threads", err);
	if (trace->processes.count > THREAD_LIMIT)
		return trace_fail_limit(trace, THREAD_LIMIT, "processes", err);
	return scan->index->names.size + scan->index->sites.size +
			       scan->index->activity.names_size <=
		       TRACE_NAMES_LIMIT ||
	       trace_fail_limit(trace, TRACE_NAMES_LIMIT, "bytes of names", err);
}

static bool scan_chunks(struct index_scan *scan, struct error *err)
{
	struct chunk_file *chunks = &scan->index->chunks;
	uint64_t next = scan->header.size, search_from = next;
	struct chunk chunk;
	scan->length = 0;
	while (next < chunks->file.size) {
		if (!chunk_at(chunks, next, &chunk)) {
			/* Search from inside the last chunk: if it lost bytes, this one starts
			 * early. */
			if (!chunk_search(chunks, search_from, UINT64_MAX, &chunk)) {
				scan->trace->is_growing |= file_is_being_written(&chunks->file);
				if (!scan->trace->is_growing)
					report_damage(scan, next, chunks->file.size);
				break;
			}
			if (chunk.offset > next)
				report_damage(scan, next, chunk.offset);
		}
		if (chunk.header.version > TRACE_VERSION)
			return header_refuse_version(scan->trace, chunk.header.version, err);
		next = chunk_end(&chunk);
		search_from = chunk.offset + 1;
		scan->length += next - chunk.offset;
		scan->chunk_count++;
		if (!add_chunk(scan, &chunk))
			report_damage(scan, chunk.offset, next);
		if (has_window(scan))
			cut_to_window(scan);
		if (!within_limits(scan, err))
			return false;
	}
	return scan->chunk_count ||
	       fail(err, ERROR_TRUNCATED, "%s is cut short or damaged: no part of it can be read",
		    scan->trace->path);
}

static void calibrate(struct index_scan *scan)
{
	struct clock_estimate estimate = clock_rate_estimate(&scan->rate);
	scan->index->clock.ns_per_tick =
		estimate.ns_per_tick > 0 ? MIN(1e4, estimate.ns_per_tick) : 1;
	scan->trace->ticks_per_ns = 1 / scan->index->clock.ns_per_tick;
	if (!estimate.step_ns)
		return;
	char *warning = clock_step_describe(estimate.step_ns);
	trace_warn(scan->trace, "%s", warning);
	free(warning);
}

/* What lies outside a window shows only once the clock's rate is known, which takes a pass of its
 * own. */
static bool scan_file(struct index_scan *scan, struct error *err)
{
	scan->clock_only = has_window(scan);
	if (!scan_chunks(scan, err))
		return false;
	calibrate(scan);
	scan->clock_only = false;
	return !has_window(scan) || scan_chunks(scan, err);
}

static void convert_times(struct index_scan *scan)
{
	const struct trace_clock *clock = &scan->index->clock;
	vec_each (thread, &scan->trace->threads) {
		thread->start = clock_time(clock, thread->start);
		thread->end = clock_time(clock, thread->end);
	}
	vec_each (process, &scan->trace->processes) {
		process->start = MIN(process->start, process->end);
		process->start = clock_time(clock, process->start);
		process->end = clock_time(clock, process->end);
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct index_entry *a = left, *b = right;
	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	if (a->position != b->position)
		return COMPARE(a->position, b->position);
	return a->is_checkpoint != b->is_checkpoint ? COMPARE(b->is_checkpoint, a->is_checkpoint)
						    : COMPARE(b->events, a->events);
}

void index_sort(struct trace_index *index)
{
	vec_sort(&index->entries, compare_entries);
}

bool index_build(struct trace_index *index, struct trace *trace, struct time_window window,
		 struct error *err)
{
	struct index_scan scan = { .index = index, .trace = trace, .window = window };
	bool readable = header_read(&index->chunks, trace, &scan.header, err);
	trace->is_growing = file_is_being_written(&index->chunks.file);
	readable = readable && scan_file(&scan, err);
	if (readable) {
		convert_times(&scan);
		trace->size = index->chunks.file.size;
		header_apply(&scan.header, scan.damaged ? UINT64_MAX : scan.length, trace);
		control_events_apply(&scan.control_events, &scan.processes, &index->clock,
				     &index->names, trace);
		index_sort(index);
		index->activity.file = &index->chunks.file;
		index->activity.clock = &index->clock;
		activity_finish(&index->activity, trace);
	}
	map_free(&scan.threads);
	map_free(&scan.processes);
	vec_free(&scan.payload);
	vec_free(&scan.control_events);
	return readable;
}

void index_free(struct trace_index *index)
{
	chunk_file_close(&index->chunks);
	names_free(&index->names);
	sites_free(&index->sites);
	activity_release(&index->activity);
	vec_free(&index->entries);
}
