/* Recognises a log, numbers its threads and functions, and serves its decoder's batches. */
#include <stdio.h>

#include "base/cursor.h"
#include "base/units.h"
#include "compat/xray/formats/decoder.h"
#include "trace/clock.h"

#define PROFILE_MAGIC UINT64_C(0x7872617970726f66)

enum { SMALL_ID_LIMIT = 1 << 20, SNIFFED_BYTES = 4096 };

static bool is_big_endian(const uint8_t *header)
{
	return !header[0] && header[1];
}

struct xray_header xray_header_parse(const uint8_t bytes[XRAY_HEADER_SIZE])
{
	struct cursor cursor = cursor_over(bytes, XRAY_HEADER_SIZE);
	struct xray_header header = { .big_endian = is_big_endian(bytes) };
	cursor.big_endian = header.big_endian;
	header.version = (uint16_t)cursor_uint(&cursor, 2);
	header.type = (uint16_t)cursor_uint(&cursor, 2);
	uint64_t flags = cursor_uint(&cursor, 4);
	header.constant_tsc = flags & 1;
	header.nonstop_tsc = flags & 2;
	header.frequency = cursor_uint(&cursor, 8);
	return header;
}

enum xray_format xray_format_of(const struct file *file)
{
	uint8_t start[SNIFFED_BYTES] = { 0 };
	size_t size = (size_t)MIN(file->size, sizeof start);
	if (size < 4 || !file_read(file, 0, size, start))
		return XRAY_FORMAT_NONE;
	struct xray_header header = xray_header_parse(start);
	uint64_t magic = load_le64(start);
	if (magic == PROFILE_MAGIC || __builtin_bswap64(magic) == PROFILE_MAGIC)
		return XRAY_FORMAT_PROFILE;
	if (header.type <= XRAY_FDR && header.version && header.version <= UINT8_MAX)
		return header.type == XRAY_FDR ? XRAY_FORMAT_FDR : XRAY_FORMAT_BASIC;
	if (!memchr(start, 0, size) &&
	    (memmem(start, size, "header:", 7) || memmem(start, size, "records:", 8)))
		return XRAY_FORMAT_YAML;
	return XRAY_FORMAT_NONE;
}

static void exceed_limit(struct xray_log *log, uint64_t limit, const char *what)
{
	error_set(&log->trace.failure, ERROR_LIMIT, "%s holds more than the limit of %s %s",
		  log->trace.path, units_count(limit).text, what);
}

uint32_t xray_log_thread(struct xray_log *log, uint32_t pid, uint32_t tid)
{
	struct trace *trace = &log->trace;
	uint64_t found = map_get(&log->by_thread_id, map_pair(pid, tid));
	if (found)
		return (uint32_t)found - 1;
	if (trace->threads.count == TRACE_THREAD_LIMIT) {
		exceed_limit(log, TRACE_THREAD_LIMIT, "threads");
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

static uint32_t add_function(struct xray_log *log, int32_t id)
{
	if (log->namer)
		return log->namer->add(log->namer, id);
	char name[16];
	snprintf(name, sizeof name, "#%d", id);
	return catalog_add(log->trace.catalog, &(struct function){ .name = name });
}

uint32_t xray_log_find_function(struct xray_log *log, int32_t id)
{
	uint64_t found = map_get(&log->by_large_id, (uint32_t)id);
	if (found)
		return (uint32_t)found - 1;
	if (log->trace.catalog->functions.count >= TRACE_FUNCTION_LIMIT) {
		exceed_limit(log, TRACE_FUNCTION_LIMIT, "functions");
		return 0;
	}
	uint32_t function = add_function(log, id);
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
	value = htole64(value);
	bytes_append(bytes, &value, sizeof value);
}

/* The payloads still move, so the notes get their addresses once the batch is complete. */
static void add_note(struct xray_log *log, struct event event, enum note_type type, size_t start)
{
	event.function = (uint32_t)log->notes.count;
	event.kind = EVENT_NOTE;
	log->events[log->count++] = event;
	vec_push(&log->notes, (struct note){ type, (uint32_t)(log->payloads.count - start), NULL });
}

void xray_log_add_argument(struct xray_log *log, uint64_t time, uint64_t value)
{
	size_t start = log->payloads.count;
	append_word(&log->payloads, value);
	add_note(log, (struct event){ .time = time }, NOTE_ARGUMENT, start);
}

void xray_log_add_event(struct xray_log *log, struct event event, enum note_type type,
			const void *data, size_t size)
{
	size_t start = log->payloads.count;
	append_word(&log->payloads, size);
	if (type == NOTE_TYPED)
		append_word(&log->payloads, xray_fields_of(&event).type);
	bytes_append(&log->payloads, data, size);
	add_note(log, event, type, start);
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
}

static void unload(struct xray_log *log)
{
	if (log->decoder)
		log->decoder->destroy(log->decoder);
	log->decoder = NULL;
	log->count = 0;
}

static void log_destroy(struct trace *trace)
{
	struct xray_log *log = (struct xray_log *)trace;
	unload(log);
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
	static const struct trace_ops ops = { log_peek, log_consume, log_destroy, NULL };
	struct xray_log *log = xcalloc(1, sizeof *log);
	log->trace = (struct trace){ .ops = &ops, .catalog = catalog };
	log->namer = namer;
	return log;
}

static bool open_binary_log(struct xray_log *log, struct file file, struct error *err)
{
	uint8_t bytes[XRAY_HEADER_SIZE];
	bool basic = log->format == XRAY_FORMAT_BASIC;
	if (file_read(&file, 0, sizeof bytes, bytes)) {
		log->header = xray_header_parse(bytes);
		if (log->header.version <= (basic ? XRAY_BASIC_VERSION : XRAY_FDR_VERSION))
			return (basic ? xray_basic_open : xray_fdr_open)(log, file, err);
		error_set(err, ERROR_CORRUPT, "Unsupported version for %s Mode logging: %u",
			  basic ? "Basic/Naive" : "FDR", log->header.version);
	} else {
		error_set(err, ERROR_TRUNCATED, "%s is cut short inside its header",
			  log->trace.path);
	}
	file_close(&file);
	return false;
}

static bool open_format(struct xray_log *log, struct file file, struct error *err)
{
	char magic[sizeof TRACE_MAGIC - 1];
	log->trace.size = file.size;
	log->format = xray_format_of(&file);
	if (file.size < 4) {
		file_close(&file);
		return fail(err, ERROR_TRUNCATED, "File '%s' too small for XRay.", log->trace.path);
	}
	if (log->format == XRAY_FORMAT_PROFILE)
		return xray_profile_read(log, file, err);
	if (log->format == XRAY_FORMAT_BASIC || log->format == XRAY_FORMAT_FDR)
		return open_binary_log(log, file, err);
	if (file_read(&file, 0, sizeof magic, magic) && !memcmp(magic, TRACE_MAGIC, sizeof magic))
		return xray_fluoro_open(log, file, err);
	log->format = XRAY_FORMAT_YAML;
	return xray_yaml_open(log, file, err);
}

bool xray_log_load(struct xray_log *log, const char *path, struct error *err)
{
	char *copy = xstrdup(path);
	struct file file;
	unload(log);
	free(log->trace.path);
	log->trace.path = copy;
	if (file_open(copy, &file, err) && open_format(log, file, err))
		return true;
	unload(log);
	return false;
}

static bool rewind_log(struct xray_log *log, struct error *err)
{
	if (!log->trace.failure.kind)
		return xray_log_load(log, log->trace.path, err);
	*err = log->trace.failure;
	return false;
}

static bool read_in_order(struct xray_log *log)
{
	bool backward = false;
	for (uint64_t time = 0; !backward && xray_log_fill(log);) {
		for (size_t i = 0; i < log->count; time = log->events[i++].time)
			backward |= log->events[i].time < time;
	}
	return !backward;
}

bool xray_log_sort(struct xray_log *log, struct error *err)
{
	/* A look ahead is cheaper than a sort, unless it means parsing text. */
	if (log->format == XRAY_FORMAT_YAML)
		return xray_sorter_open(log, err);
	bool in_order = read_in_order(log);
	return rewind_log(log, err) && (in_order || xray_sorter_open(log, err));
}

static bool start_clock(struct xray_log *log, struct error *err)
{
	struct trace *trace = &log->trace;
	log->origin = UINT64_MAX;
	while (xray_log_fill(log)) {
		for (size_t i = 0; i < log->count; i++)
			log->origin = MIN(log->origin, log->events[i].time);
		trace->events_expected += log->count - log->notes.count;
	}
	log->in_nanoseconds = true;
	trace->version = log->header.version;
	trace->ticks_per_ns = log->header.frequency ? (double)log->header.frequency / 1e9 : 1;
	if (!log->header.frequency)
		trace_warn(trace, "the log does not give the speed of its clock: each tick is "
				  "shown as a nanosecond");
	return rewind_log(log, err);
}

struct trace *xray_open_as_trace(const char *path, struct catalog *catalog,
				 struct xray_namer *namer, struct error *err)
{
	static const char *const names[] = { [XRAY_FORMAT_BASIC] = "an XRay basic log",
					     [XRAY_FORMAT_FDR] = "an XRay FDR log",
					     [XRAY_FORMAT_YAML] = "an XRay log in YAML",
					     [XRAY_FORMAT_PROFILE] = "an XRay profile" };
	struct xray_log *log = xray_log_create(catalog, namer);
	if (xray_log_load(log, path, err) && (log->trace.sums_only || start_clock(log, err))) {
		log->trace.foreign_format = names[log->format];
		return &log->trace;
	}
	trace_close(&log->trace);
	return NULL;
}

struct trace *xray_open_any(const char *path, struct catalog *catalog, struct xray_namer *namer,
			    struct error *err)
{
	struct file file;
	if (!file_open(path, &file, err))
		return NULL;
	bool is_native = xray_format_of(&file) == XRAY_FORMAT_NONE;
	file_close(&file);
	if (is_native)
		return trace_open(path, catalog, err);
	catalog_begin_trace(catalog);
	return xray_open_as_trace(path, catalog, namer, err);
}
