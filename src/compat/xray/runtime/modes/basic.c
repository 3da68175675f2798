/* The mode xray-basic. Every thread turns its events into 32-byte records, and appends them to one
 * file as its blocks fill. */
#include "compat/xray/runtime/modes/log_file.h"
#include "compat/xray/runtime/modes/mode_backend.h"
#include "compat/xray/runtime/modes/modes.h"
#include "compat/xray/runtime/say.h"
#include "compat/xray/runtime/settings.h"
#include "runtime/process.h"

enum { VERSION = 3, TYPE = 0, RECORD_SIZE = 32, RECORD_ARGUMENT = 1 };

/* Each event may bring an argument record. */
_Static_assert(2 * STREAM_BATCH * RECORD_SIZE <= SINK_STATE_LIMIT, "a batch fits");

static int64_t threshold_us, depth_limit, unused;
static struct log_file file;

static const struct runtime_option options[] = {
	{ "func_duration_threshold_us", .number = &threshold_us,
	  .initial = &settings.basic_threshold_us },
	{ "max_stack_depth", .number = &depth_limit, .initial = &settings.basic_depth_limit },
	{ "thread_buffer_size", .number = &unused },
	{ 0 },
};

static ALWAYS_INLINE uint8_t *put_record(uint8_t *at, uint32_t kind, int32_t id, uint64_t second,
					 uint64_t third)
{
	store_le64(at, (uint64_t)(uint32_t)id << 32 | kind);
	store_le64(at + 8, second);
	store_le64(at + 16, third);
	store_le64(at + 24, 0);
	return at + RECORD_SIZE;
}

/* The thread's state is only scratch space here, so it need not be cleared. */
static void add_events(const struct mode_thread *thread, const struct mode_event *events,
		       size_t count)
{
	uint8_t *start = thread->state, *at = start;
	uint64_t ids = (uint64_t)thread->pid << 32 | thread->tid;
	for (const struct mode_event *event = events; event < events + count; event++) {
		at = put_record(at, (uint32_t)event->type << 24, event->id, event->ticks, ids);
		if (unlikely(event->type == LOG_ARGS_ENTRY))
			at = put_record(at, RECORD_ARGUMENT, event->id, ids, event->argument);
	}
	if (!log_file_append(&file, start, (size_t)(at - start)))
		process_stop();
}

static bool write_header(void)
{
	uint8_t header[LOG_HEADER_SIZE];
	log_header_fill(VERSION, TYPE, 0, header);
	return log_file_replace_header(&file, header);
}

static const struct mode_sink *open_log(void)
{
	static struct mode_sink sink = { .add_events = add_events };
	if (depth_limit < 1) {
		say("not logging: max_stack_depth must be at least 1");
		return NULL;
	}
	sink.threshold_ticks = log_ticks_in(threshold_us);
	sink.depth_limit = (uint32_t)MIN(depth_limit, DEPTH_UNLIMITED);
	return log_file_create(&file) && write_header() ? &sink : NULL;
}

const struct mode basic_mode = {
	.name = "xray-basic",
	.variable = "XRAY_BASIC_OPTIONS",
	.options = options,
	.last_handler = HANDLER_ARGUMENT,
	.writes_at_exit = true,
	.open = open_log,
	.write = write_header, /* again, now that the clock's rate is better known */
};
