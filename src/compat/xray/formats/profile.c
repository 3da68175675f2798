/* Reads the files of XRay's profiling mode into `log->paths`. For each thread they hold the number
 * and total time of the calls on each path; profile_replay.c turns those into calls. */
#include <inttypes.h>

#include "base/cursor.h"
#include "base/units.h"
#include "compat/xray/formats/decoder.h"

#define PROFILE_VERSION 0x20180424
#define PROFILE_CALL_LIMIT (UINT64_C(1) << 32)

enum { BLOCK_HEADER_SIZE = 16, PATH_LIMIT = 4 << 20 };

struct profile_file {
	struct xray_log *log;
	struct file_view view;
	bool big_endian, overrun;
	uint64_t offset, end;
	VEC(int32_t) ids;
	struct map children; /* parent and function to path + 1 */
	uint64_t calls, time;
};

static uint64_t read_number(struct profile_file *file, size_t width)
{
	const uint8_t *bytes = file_view_at(&file->view, file->offset, width);
	file->overrun |= !bytes || file->offset + width > file->end;
	if (file->overrun)
		return 0;
	struct cursor cursor = { .data = bytes, .size = width, .big_endian = file->big_endian };
	file->offset += width;
	return cursor_uint(&cursor, width);
}

static struct xray_path *find_path(struct profile_file *file, uint32_t thread)
{
	struct xray_log *log = file->log;
	uint32_t path = 0;
	for (size_t i = file->ids.count; i--;) {
		uint32_t function = xray_log_function(file->log, file->ids.items[i]);
		uint64_t key = map_pair(path ? path : ~thread, function);
		if (!map_get(&file->children, key)) {
			vec_push(&log->paths, (struct xray_path){ path, function, thread, 0, 0 });
			map_put(&file->children, key, log->paths.count);
		}
		path = (uint32_t)map_get(&file->children, key);
	}
	return &log->paths.items[path - 1];
}

static void read_record(struct profile_file *file, uint32_t thread)
{
	struct trace *trace = &file->log->trace;
	file->ids.count = 0;
	for (int32_t id; file->ids.count < PATH_LIMIT && (id = (int32_t)read_number(file, 4));)
		vec_push(&file->ids, id);
	uint64_t calls = read_number(file, 8), time = read_number(file, 8);
	file->overrun |= !file->ids.count || file->ids.count == PATH_LIMIT;
	if (file->overrun)
		return;
	struct xray_path *path = find_path(file, thread);
	if (calls > PROFILE_CALL_LIMIT - file->calls || file->log->paths.count > PATH_LIMIT) {
		error_set(&trace->failure, ERROR_LIMIT,
			  "%s holds more than the limit of %s calls or of %s paths", trace->path,
			  units_count(PROFILE_CALL_LIMIT).text, units_count(PATH_LIMIT).text);
		return;
	}
	path->calls += calls;
	time = MIN(time, (UINT64_C(1) << 60) - file->time); /* so that no sum overflows */
	path->time += time;
	file->time += time;
	file->calls += calls;
	trace->threads.items[thread].events += 2 * calls;
}

static void read_blocks(struct profile_file *file, uint32_t pid)
{
	struct trace *trace = &file->log->trace;
	const uint64_t file_size = file->view.file.size;
	for (; file->offset < file_size && !trace->failure.kind; file->offset = file->end) {
		uint64_t start = file->offset;
		file->overrun = false;
		file->end = file_size;
		uint64_t size = read_number(file, 4);
		read_number(file, 4);
		uint32_t tid = (uint32_t)read_number(file, 8);
		file->overrun |= size < BLOCK_HEADER_SIZE;
		if (!file->overrun) {
			uint32_t thread = xray_log_thread(file->log, pid, tid);
			file->end = start + size;
			while (file->offset < file->end && !file->overrun && !trace->failure.kind)
				read_record(file, thread);
		}
		if (file->overrun)
			trace_warn(trace,
				   "the block at byte %" PRIu64 " is %s; its rest is left out",
				   start, start + size > file_size ? "cut short" : "damaged");
	}
}

static bool read_profile(struct profile_file *file, struct error *err)
{
	struct trace *trace = &file->log->trace;
	file->big_endian = read_number(file, 1) == 'x';
	file->offset = 8;
	uint64_t version = read_number(file, 8);
	trace->wall_ns = read_number(file, 8);
	uint32_t pid = (uint32_t)read_number(file, 8);
	if (file->overrun)
		return fail(err, ERROR_TRUNCATED, "%s is cut short inside its header", trace->path);
	if (version != PROFILE_VERSION)
		return fail(err, ERROR_CORRUPT,
			    "%s is an XRay profile of unknown version %#" PRIx64, trace->path,
			    version);
	read_blocks(file, pid);
	trace->events_read = 2 * file->calls;
	trace->ticks_per_ns = 1;
	trace->sums_only = true;
	trace_warn(trace, "an XRay profile holds only sums, in ticks of an unknown clock: each "
			  "tick is shown as a nanosecond, and each call as the mean of its path");
	if (trace->failure.kind)
		*err = trace->failure;
	return !trace->failure.kind;
}

bool xray_profile_read(struct xray_log *log, struct file file, struct error *err)
{
	struct profile_file profile = { .log = log,
					.view = { .file = file, .read_ahead_end = UINT64_MAX },
					.end = file.size };
	bool read = read_profile(&profile, err);
	file_view_close(&profile.view);
	vec_free(&profile.ids);
	map_free(&profile.children);
	return read;
}
