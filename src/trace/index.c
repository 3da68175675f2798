#include "trace/index.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/units.h"
#include "trace/control_events.h"

/* How far to look for a chunk in a file whose header is gone. */
enum { HEADLESS_SEARCH_SIZE = 4 << 20 };
enum { WARNING_LENGTH_LIMIT = 8192 };

struct index_scan {
	struct trace_index *index;
	struct trace *trace;
	struct trace_header header;
	struct map threads, processes; /* the file's numbers to index + 1 */
	struct clock_pair origin, latest;
	uint64_t length, chunk_count;
	bool damaged;
	byte_vec payload;
	control_vec control_events;
};

static bool refuse_version(const struct trace *trace, uint32_t version, struct error *err)
{
	return fail(err, ERROR_CORRUPT,
		    "%s is from a newer version of Fluoro: its format is %" PRIu32
		    ", and this version reads up to %d",
		    trace->path, version, TRACE_VERSION);
}

static void swap_header(struct trace_header *h)
{
	uint32_t *fields[] = { &h->size,         &h->flags,      &h->dropped.low,
			       &h->dropped.high, &h->length.low, &h->length.high,
			       &h->write_errno,  &h->probe_ps,   &h->skipped };
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		*fields[i] = __builtin_bswap32(*fields[i]);
	h->wall_ns = __builtin_bswap64(h->wall_ns);
}

static bool read_header(struct index_scan *scan, struct error *err)
{
	struct chunk_file *chunks = &scan->index->chunks;
	struct trace_header *header = &scan->header;
	const char *path = scan->trace->path;
	size_t size = (size_t)MIN(sizeof *header, chunks->file.size);
	struct chunk first;
	if (!size)
		return fail(err, ERROR_TRUNCATED, "%s is empty, not a Fluoro trace", path);
	if (!file_read(&chunks->file, 0, size, header))
		return fail_os(err, "cannot read %s", path);
	bool has_magic = !memcmp(header->magic, TRACE_MAGIC, MIN(size, sizeof header->magic));
	bool has_chunk = chunk_search(chunks, 0, HEADLESS_SEARCH_SIZE, &first);
	uint32_t version = le32toh(header->version);
	if (has_magic && version > TRACE_VERSION)
		return refuse_version(scan->trace, version, err);
	if (has_magic && size < sizeof *header)
		return fail(err, ERROR_TRUNCATED, "%s is cut short inside its header", path);
	if (!has_magic && !has_chunk)
		return fail(err, ERROR_CORRUPT, "%s is not a Fluoro trace", path);
	chunks->swapped = header->byte_order == __builtin_bswap32(TRACE_BYTE_ORDER_MARK);
	if (chunks->swapped)
		swap_header(header);
	if (!has_magic || (!chunks->swapped && header->byte_order != TRACE_BYTE_ORDER_MARK) ||
	    (has_chunk && first.offset < header->size))
		*header = (struct trace_header){ .flags = TRACE_FINISHED };
	return true;
}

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
	vec_push(&scan->index->entries,
		 (struct index_entry){ chunk->offset, header->position, header->first_ticks, number,
				       events & INT32_MAX, is_checkpoint });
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

static bool add_chunk(struct index_scan *scan, struct chunk *chunk)
{
	const struct chunk_header *header = &chunk->header;
	if (header->latest.ticks > scan->latest.ticks) {
		scan->origin = header->origin;
		scan->latest = header->latest;
	}
	if (header->type > CHUNK_CONTROL)
		return true; /* a type from a later version, which is safe to skip */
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
	case CHUNK_SITES:
		return sites_add(&scan->index->sites, &scan->payload);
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

static bool within_limits(const struct index_scan *scan, struct error *err)
{
	const struct trace *trace = scan->trace;
	if (scan->chunk_count > TRACE_CHUNK_LIMIT)
		return trace_fail_limit(trace, TRACE_CHUNK_LIMIT, "chunks", err);
	if (scan->control_events.count > TRACE_CONTROL_LIMIT)
		return trace_fail_limit(trace, TRACE_CONTROL_LIMIT, "changes to the recording",
					err);
	if (MAX(trace->threads.count, trace->processes.count) > TRACE_THREAD_LIMIT)
		return trace_fail_limit(trace, TRACE_THREAD_LIMIT, "threads", err);
	return scan->index->names.size + scan->index->sites.size <= TRACE_NAMES_LIMIT ||
	       trace_fail_limit(trace, TRACE_NAMES_LIMIT, "bytes of names", err);
}

static bool scan_chunks(struct index_scan *scan, struct error *err)
{
	struct chunk_file *chunks = &scan->index->chunks;
	uint64_t next = scan->header.size, search_from = next;
	struct chunk chunk;
	while (next < chunks->file.size) {
		if (!chunk_at(chunks, next, &chunk)) {
			/* Search from inside the last chunk: if it lost bytes, this one starts
			 * early. */
			if (!chunk_search(chunks, search_from, UINT64_MAX, &chunk)) {
				report_damage(scan, next, chunks->file.size);
				break;
			}
			if (chunk.offset > next)
				report_damage(scan, next, chunk.offset);
		}
		if (chunk.header.version > TRACE_VERSION)
			return refuse_version(scan->trace, chunk.header.version, err);
		next = chunk_end(&chunk);
		search_from = chunk.offset + 1;
		scan->length += next - chunk.offset;
		scan->chunk_count++;
		if (!add_chunk(scan, &chunk))
			report_damage(scan, chunk.offset, next);
		if (!within_limits(scan, err))
			return false;
	}
	return scan->chunk_count ||
	       fail(err, ERROR_TRUNCATED, "%s is cut short or damaged: no part of it can be read",
		    scan->trace->path);
}

static void calibrate(struct index_scan *scan)
{
	struct trace_clock *clock = &scan->index->clock;
	*clock = (struct trace_clock){ scan->origin.ticks, 1 };
	if (scan->latest.ticks > scan->origin.ticks && scan->latest.ns > scan->origin.ns)
		clock->ns_per_tick =
			MIN(1e4, (double)(scan->latest.ns - scan->origin.ns) /
					 (double)(scan->latest.ticks - scan->origin.ticks));
	scan->trace->ticks_per_ns = 1 / clock->ns_per_tick;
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

static void summarize(const struct index_scan *scan)
{
	const struct trace_header *header = &scan->header;
	struct trace *trace = scan->trace;
	trace->version = TRACE_VERSION;
	trace->flags = header->flags;
	trace->size = scan->index->chunks.file.size;
	trace->wall_ns = header->wall_ns;
	trace->probe_ps = header->probe_ps;
	trace->skipped = header->skipped;
	trace->events_dropped = wide_count_value(&header->dropped);
	if (!scan->damaged && scan->length < wide_count_value(&header->length))
		trace_warn(trace, "the trace is cut short: %s of it are missing",
			   units_size(wide_count_value(&header->length) - scan->length).text);
	if (!(header->flags & (TRACE_FINISHED | TRACE_SELF_RECORDED)))
		trace_warn(trace, "the recorder was killed or is still running: the latest events "
				  "are missing");
	if (header->write_errno)
		trace_warn(trace,
			   "%s events were dropped because the trace could not be written: %s",
			   units_count(trace->events_dropped).text,
			   strerror((int)header->write_errno));
	else if (trace->events_dropped)
		trace_warn(trace, "%s events were dropped because the buffers were full",
			   units_count(trace->events_dropped).text);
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

bool index_build(struct trace_index *index, struct trace *trace, struct error *err)
{
	struct index_scan scan = { .index = index, .trace = trace };
	bool readable = read_header(&scan, err) && scan_chunks(&scan, err);
	if (readable) {
		calibrate(&scan);
		summarize(&scan);
		control_events_apply(&scan.control_events, &scan.processes, &index->clock,
				     &index->names, trace);
		vec_sort(&index->entries, compare_entries);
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
	vec_free(&index->entries);
}
