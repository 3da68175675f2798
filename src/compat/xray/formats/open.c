#include "compat/xray/formats/open.h"

#include "base/cursor.h"
#include "compat/xray/formats/decoder.h"

#define PROFILE_MAGIC UINT64_C(0x7872617970726f66)

enum { SNIFFED_BYTES = 4096 };

struct xray_header xray_header_parse(const uint8_t bytes[XRAY_HEADER_SIZE])
{
	struct cursor cursor = cursor_over(bytes, XRAY_HEADER_SIZE);
	struct xray_header header = { .big_endian = !bytes[0] && bytes[1] };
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
	xray_log_unload(log);
	free(log->trace.path);
	log->trace.path = copy;
	if (file_open(copy, &file, err) && open_format(log, file, err))
		return true;
	xray_log_unload(log);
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
	/* Checking the order first is cheaper than sorting, except when it means parsing text
	 * twice. */
	if (log->format == XRAY_FORMAT_YAML)
		return xray_sorter_open(log, err);
	bool in_order = read_in_order(log);
	return rewind_log(log, err) && (in_order || xray_sorter_open(log, err));
}

/* Reads the whole log once, to find its earliest time. */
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
