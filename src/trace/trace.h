/* A trace of any format, as the engine sees it: threads, and their events in batches. */
#pragma once

#include "base/error.h"
#include "format/chunk.h"
#include "format/slot.h"
#include "trace/catalog.h"

enum event_kind {
	EVENT_ENTRY = TAG_ENTRY,
	EVENT_EXIT = TAG_EXIT,
	EVENT_TAIL = TAG_TAIL,
	EVENT_TAIL_OUT = TAG_TAIL_OUT,
	EVENT_NOTE = TAG_NOTE,
	EVENT_ENTRY_ARGUMENT = TAG_ENTRY_ARGUMENT, /* in XRay's logs only */
};

struct event {
	uint64_t time;     /* nanoseconds since the recording began */
	uint64_t sp;       /* XRay's logs have none, and keep other fields here: see xray_log.h */
	uint32_t function; /* in the catalog; for a note, its index in the batch's notes */
	uint32_t kind;
};

struct note {
	enum note_type type;
	uint32_t size;
	const uint8_t *data;
};

/* Consecutive events of one thread, valid until the next call to the reader. */
struct batch {
	uint32_t thread;
	bool after_gap;   /* events are missing just before these */
	bool inherited;   /* they are not recorded ones, but lead to the calls that were open */
	bool ends_thread; /* none follow these */
	uint64_t horizon; /* no other thread has an unread event before this time */
	const struct event *events;
	size_t count;
	const struct note *notes;
};

struct trace_thread {
	uint32_t process; /* an index */
	uint32_t tid;
	char name[THREAD_NAME_LIMIT + 1];
	bool named;  /* by the program, for the trace */
	bool exited; /* by itself, before its process */
	uint64_t events;
	uint64_t start, end;
};

struct trace_process {
	uint32_t pid;
	char *command; /* NULL if unknown */
	enum ending_kind ending;
	int code;     /* the exit status or the signal */
	bool stopped; /* its sleds began to go off at `end`, so later events are not to be trusted
		       */
	uint64_t start, end;
};

struct trace_object {
	char *path, *build_id;
	uint32_t functions;
};

/* The recording of a process or a function was turned off or on. */
struct trace_toggle {
	uint64_t time;
	uint32_t subject; /* an index of the processes, or of the catalog */
	bool of_process, on;
	bool by_filter; /* and not by the overhead budget */
};

/* Why a flight recorder saved a window. */
struct trace_window {
	uint64_t time;
	uint32_t function; /* of the slow call that ended then; UINT32_MAX for a snapshot */
	uint64_t duration;
};

/* How `fluoro record` was told to narrow the recording; zeros if it was not. */
struct trace_options {
	uint64_t ring_size, min_duration;
	uint32_t budget_ppm, max_depth;
	bool attached, overwritten;
};

struct trace;

struct trace_ops {
	/* The next events, or false at the end. Damage becomes a warning and a gap. */
	bool (*peek)(struct trace *trace, struct batch *out);
	/* Takes the first `count` events of that batch. Taking fewer than all asks for the other
	 * threads to be brought up to the time of the next one first. */
	void (*consume)(struct trace *trace, size_t count);
	void (*destroy)(struct trace *trace);
	/* Optional, before the first peek: passes over as much as it can of what is not needed to
	 * know the calls between these times. */
	void (*narrow)(struct trace *trace, uint64_t from, uint64_t to);
};

/* A reader embeds this. Threads, processes and warnings are complete once peek is false. */
struct trace {
	const struct trace_ops *ops;
	struct catalog *catalog;
	char *path;
	VEC(struct trace_thread) threads;
	VEC(struct trace_process) processes;
	VEC(struct trace_object) objects;
	VEC(struct trace_toggle) toggles; /* by time */
	VEC(struct trace_window) windows; /* likewise */
	struct trace_options options;
	string_vec warnings;
	struct error failure; /* has a kind if reading stopped and must not be relied on */

	/* NULL for Fluoro's own format. Otherwise what the file is, such as "an XRay FDR log". */
	const char *foreign_format;
	bool sums_only; /* the file holds totals for each call path, and no events or times */

	uint32_t version, flags;
	uint64_t size, wall_ns;
	double ticks_per_ns;
	uint32_t probe_ps;
	uint32_t skipped; /* functions that a filter left out */
	uint64_t events_expected, events_read, events_dropped;
	uint64_t arguments, custom_events, typed_events;
};

/* Opens one of Fluoro's own traces. Fails only if nothing can be read. */
struct trace *trace_open(const char *path, struct catalog *catalog, struct error *err);
void trace_close(struct trace *trace);
/* When the last of its processes ended. */
uint64_t trace_end(const struct trace *trace);
__attribute__((format(printf, 2, 3))) void trace_warn(struct trace *trace, const char *format, ...);
