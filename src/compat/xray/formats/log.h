/* An XRay log as a `struct trace`, so that the engine can read it. open.h loads a file and picks
 * the decoder for its format. The decoder fills the log's one batch; the log numbers the threads
 * and functions, and serves the batch. A Fluoro trace can be loaded too, for fluoro-xray. */
#pragma once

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

/* What a record of XRay's holds beyond what `struct event` does. */
struct xray_fields {
	int32_t id;
	uint16_t cpu, type;
};

struct xray_record {
	uint64_t time;
	struct xray_fields fields;
	uint32_t function, kind; /* as in `struct event` */
};

struct xray_decoder;

/* Times are in the log's own ticks, unless xray_open_as_trace opened it. The arguments of a record
 * are the notes that follow it. */
struct xray_log {
	struct trace trace;
	enum xray_format format;
	struct xray_header header;
	struct xray_namer *namer;    /* may be NULL */
	VEC(struct xray_path) paths; /* of a profile */
	bool has_gaps;               /* records were lost to damage */
	/* Optional: called at the end of a file. Returns true if it loaded another. */
	bool (*next_file)(struct xray_log *log, void *context);
	void *context;

	/* The rest is for the files of this folder. */
	struct xray_decoder *decoder;
	VEC(uint32_t) by_small_id; /* XRay's id to the index in the catalog + 1 */
	struct map by_large_id, by_thread_id, by_process_id;
	bool in_nanoseconds;
	uint64_t origin; /* the earliest time in the log */

	uint32_t thread; /* of the batch */
	size_t count;
	struct event events[XRAY_BATCH_EVENTS];
	struct xray_fields fields[XRAY_BATCH_EVENTS]; /* of each of those events */
	VEC(struct note) notes;
	byte_vec payloads;
};

/* An empty log, to load files into. trace_close frees it. */
struct xray_log *xray_log_create(struct catalog *catalog, struct xray_namer *namer);

/* `event` must point into the log's current batch. */
static inline struct xray_record xray_log_record(const struct xray_log *log,
						 const struct event *event)
{
	return (struct xray_record){ event->time, log->fields[event - log->events], event->function,
				     event->kind };
}

/* The bytes that the program logged, for a note of a custom or typed event. */
static inline struct note xray_event_data(const struct note *note)
{
	uint32_t skipped = MIN(note->type == NOTE_TYPED ? 16 : 8, note->size);
	return (struct note){ note->type, note->size - skipped, note->data + skipped };
}
