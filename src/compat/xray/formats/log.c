/* Numbers a log's threads and functions, and serves the batches that its decoder fills. */
#include "compat/xray/formats/decoder.h"
#include "trace/clock.h"

enum { SMALL_ID_LIMIT = 1 << 20 };

uint32_t xray_log_thread(struct xray_log *log, uint32_t pid, uint32_t tid)
{
	struct trace *trace = &log->trace;
	uint64_t found = map_get(&log->by_thread_id, map_pair(pid, tid));
	if (found)
		return (uint32_t)found - 1;
	if (trace->threads.count == TRACE_THREAD_LIMIT) {
		trace_fail_limit(&log->trace, TRACE_THREAD_LIMIT, "threads", &log->trace.failure);
		return 0;
	}
	if (!map_get(&log->by_process_id, pid)) {
		vec_push(&trace->processes, (struct trace_process){ .pid = pid });
		map_put(&log->by_process_id, pid, trace->processes.count);
	}
	uint32_t process = (uint32_t)map_get(&log->by_process_id, pid) - 1;
	vec_push(&trace->threads, (struct trace_thread){ .process = process, .tid = tid });
	map_put(&log->by_thread_id, map_pair(pid, tid), trace->threads.count);
	return (uint32_t)trace->threads.count - 1;
}

uint32_t xray_log_find_function(struct xray_log *log, int32_t id)
{
	uint64_t found = map_get(&log->by_large_id, (uint32_t)id);
	if (found)
		return (uint32_t)found - 1;
	if (log->trace.catalog->functions.count >= TRACE_FUNCTION_LIMIT) {
		trace_fail_limit(&log->trace, TRACE_FUNCTION_LIMIT, "functions",
				 &log->trace.failure);
		return 0;
	}
	uint32_t function = log->namer
				    ? log->namer->add(log->namer, id)
				    : catalog_add_named(log->trace.catalog, (struct function){ 0 },
							xasprintf("#%d", id));
	if ((uint32_t)id < SMALL_ID_LIMIT) {
		vec_extend(&log->by_small_id, (size_t)id + 1);
		log->by_small_id.items[id] = function + 1;
	} else {
		map_put(&log->by_large_id, (uint32_t)id, function + 1);
	}
	return function;
}

static void append_word(byte_vec *bytes, uint64_t value)
{
	bytes_append(bytes, &(uint64_t){ htole64(value) }, sizeof value);
}

/* The buffer of payloads may still move, so xray_log_fill sets `data` once the batch is full. */
static void add_note(struct xray_log *log, uint64_t time, struct xray_fields fields,
		     enum note_type type, size_t start)
{
	xray_log_add(log,
		     (struct xray_record){ time, fields, (uint32_t)log->notes.count, EVENT_NOTE });
	vec_push(&log->notes, (struct note){ type, (uint32_t)(log->payloads.count - start), NULL });
}

void xray_log_add_argument(struct xray_log *log, uint64_t time, uint64_t value)
{
	size_t start = log->payloads.count;
	append_word(&log->payloads, value);
	add_note(log, time, (struct xray_fields){ 0 }, NOTE_ARGUMENT, start);
}

void xray_log_add_event(struct xray_log *log, uint64_t time, struct xray_fields fields,
			enum note_type type, const void *data, size_t size)
{
	size_t start = log->payloads.count;
	append_word(&log->payloads, size);
	if (type == NOTE_TYPED)
		append_word(&log->payloads, fields.type);
	bytes_append(&log->payloads, data, size);
	add_note(log, time, fields, type, start);
}

bool xray_log_fill(struct xray_log *log)
{
	log->count = log->notes.count = log->payloads.count = 0;
	while (!log->count && !log->trace.failure.kind)
		if (!log->decoder || !log->decoder->fill(log->decoder, log))
			return false;
	const uint8_t *data = log->payloads.items;
	vec_each (note, &log->notes) {
		note->data = data;
		data += note->size;
	}
	return !log->trace.failure.kind;
}

static void convert_to_nanoseconds(struct xray_log *log)
{
	struct trace *trace = &log->trace;
	struct trace_thread *thread = &trace->threads.items[log->thread];
	struct trace_process *process = &trace->processes.items[thread->process];
	const struct trace_clock clock = { log->origin, 1 / trace->ticks_per_ns };
	for (struct event *event = log->events; event < log->events + log->count; event++) {
		uint64_t time = clock_time(&clock, event->time);
		event->time = thread->end = MAX(thread->end, time);
	}
	if (!thread->events)
		thread->start = log->events[0].time;
	process->end = MAX(process->end, thread->end);
	thread->events += log->count - log->notes.count;
	trace->events_read += log->count - log->notes.count;
	vec_each (note, &log->notes)
		trace_count_note(trace, note);
}

static bool log_peek(struct trace *trace, struct batch *out)
{
	struct xray_log *log = (struct xray_log *)trace;
	if (!log->count) {
		while (!xray_log_fill(log))
			if (trace->failure.kind || !log->next_file ||
			    !log->next_file(log, log->context))
				return false;
		if (log->in_nanoseconds)
			convert_to_nanoseconds(log);
	}
	*out = (struct batch){ .thread = log->thread,
			       .horizon = UINT64_MAX,
			       .events = log->events,
			       .count = log->count,
			       .notes = log->notes.items };
	return true;
}

static void log_consume(struct trace *trace, size_t count)
{
	struct xray_log *log = (struct xray_log *)trace;
	log->count -= count;
	memmove(log->events, log->events + count, log->count * sizeof *log->events);
	memmove(log->fields, log->fields + count, log->count * sizeof *log->fields);
}

void xray_log_unload(struct xray_log *log)
{
	if (log->decoder)
		log->decoder->destroy(log->decoder);
	log->decoder = NULL;
	log->count = 0;
}

static void log_destroy(struct trace *trace)
{
	struct xray_log *log = (struct xray_log *)trace;
	xray_log_unload(log);
	vec_free(&log->paths);
	vec_free(&log->by_small_id);
	map_free(&log->by_large_id);
	map_free(&log->by_thread_id);
	map_free(&log->by_process_id);
	vec_free(&log->notes);
	vec_free(&log->payloads);
	free(log);
}

struct xray_log *xray_log_create(struct catalog *catalog, struct xray_namer *namer)
{
	static const struct trace_ops ops = { .peek = log_peek,
					      .consume = log_consume,
					      .destroy = log_destroy };
	struct xray_log *log = xcalloc(1, sizeof *log);
	log->trace = (struct trace){ .ops = &ops, .catalog = catalog };
	log->namer = namer;
	return log;
}
