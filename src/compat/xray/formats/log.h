/* Reads XRay's logs, and Fluoro's traces as if they were such logs. */
#pragma once

#include "base/file.h"
#include "trace/trace.h"

enum {
	XRAY_HEADER_SIZE = 32,
	XRAY_BASIC_RECORD_SIZE = 32,
	XRAY_EVENT_SIZE_LIMIT = 16 << 20,
	XRAY_BATCH_EVENTS = 512,
};

enum xray_log_type { XRAY_BASIC, XRAY_FDR };
enum { XRAY_BASIC_VERSION = 3, XRAY_FDR_VERSION = 5 };

struct xray_header {
	uint16_t version, type;
	bool constant_tsc, nonstop_tsc, big_endian;
	uint64_t frequency; /* ticks per second; 0 if unknown */
};

enum xray_format {
	XRAY_FORMAT_NONE,
	XRAY_FORMAT_BASIC,
	XRAY_FORMAT_FDR,
	XRAY_FORMAT_YAML,
	XRAY_FORMAT_PROFILE,
};

/* One call path of a profile. A path comes after its parent. */
struct xray_path {
	uint32_t parent; /* index + 1, or 0 at a root */
	uint32_t function, thread;
	uint64_t calls, time; /* with the time of callees */
};

/* What the binary knows of the function ids in a log. */
struct xray_namer {
	/* Returns the function's index in the catalog. */
	uint32_t (*add)(struct xray_namer *namer, int32_t id);
	/* Optional: whether a tail call in the first function may lead to the second. */
	bool (*tail_reaches)(struct xray_namer *namer, uint32_t from, uint32_t to);
};

struct xray_decoder;

/* Times are the log's own ticks. A record's arguments are notes that follow it directly. */
struct xray_log {
	struct trace trace;
	enum xray_format format;
	struct xray_header header;
	struct xray_namer *namer;    /* may be NULL */
	VEC(struct xray_path) paths; /* of a profile */
	bool has_gaps;               /* records were lost to damage */
	/* Optional: a file has ended. Returns true if it loaded another. */
	bool (*next_file)(struct xray_log *log, void *context);
	void *context;

	/* The rest is for src/trace alone. */
	struct xray_decoder *decoder;
	VEC(uint32_t) by_small_id; /* function + 1 */
	struct map by_large_id, by_thread_id, by_process_id;
	bool in_nanoseconds;
	uint64_t origin;

	uint32_t thread; /* of the batch */
	size_t count;
	struct event events[XRAY_BATCH_EVENTS];
	VEC(struct note) notes;
	byte_vec payloads;
};

/* XRAY_FORMAT_NONE for whatever does not look like one of XRay's formats. */
enum xray_format xray_format_of(const struct file *file);
/* Does not check the version or the type. */
struct xray_header xray_header_parse(const uint8_t bytes[XRAY_HEADER_SIZE]);

/* An empty log, to load files into. trace_close frees it. */
struct xray_log *xray_log_create(struct catalog *catalog, struct xray_namer *namer);
/* Goes on with this file; threads and functions keep their numbers. */
bool xray_log_load(struct xray_log *log, const char *path, struct error *err);
/* Right after loading: has the records come in order of time, ties in their present order. */
bool xray_log_sort(struct xray_log *log, struct error *err);

/* Opens a trace of Fluoro's or any of XRay's formats. `namer` may be NULL, and must outlive it. */
struct trace *xray_open_any(const char *path, struct catalog *catalog, struct xray_namer *namer,
			    struct error *err);
/* With times as Fluoro has them: nanoseconds from the start, never backward on a thread. */
struct trace *xray_open_as_trace(const char *path, struct catalog *catalog,
				 struct xray_namer *namer, struct error *err);

/* The fields of a record that its event holds in place of a stack pointer. */
struct xray_fields {
	int32_t id;
	uint16_t cpu, type;
};

static inline uint64_t xray_fields_pack(struct xray_fields fields)
{
	return (uint32_t)fields.id | (uint64_t)fields.cpu << 32 | (uint64_t)fields.type << 48;
}

static inline struct xray_fields xray_fields_of(const struct event *event)
{
	return (struct xray_fields){ (int32_t)event->sp, (uint16_t)(event->sp >> 32),
				     (uint16_t)(event->sp >> 48) };
}

/* The bytes that the program logged, for a note of a custom or typed event. */
static inline struct note xray_event_data(const struct note *note)
{
	uint32_t skipped = MIN(note->type == NOTE_TYPED ? 16 : 8, note->size);
	return (struct note){ note->type, note->size - skipped, note->data + skipped };
}
