/* A trace of any format, as the engine sees it: a list of processes and threads, and each thread's
 * events in batches.
 *
 * Each format's reader embeds a `struct trace` and fills in `struct trace_ops`. The caller uses
 * `peek` for a batch and `consume` for the part of it that was handled. For Fluoro's own format,
 * index.c scans the file, unpack.c decodes the events and native.c serves them. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "format/chunk.h"
#include "format/slot.h"
#include "trace/catalog.h"

enum {
	/* Of a foreign format, which is indexed whole. index.c has the limits of Fluoro's own. */
	TRACE_CHUNK_LIMIT = 4 << 20,
	TRACE_THREAD_LIMIT = 1 << 20,
	TRACE_FUNCTION_LIMIT = 1 << 20, /* counts only functions that have events */
	TRACE_NAMES_LIMIT = 256 << 20,
};

#define NO_FUNCTION UINT32_MAX

enum event_kind {
	EVENT_ENTRY = TAG_ENTRY,
	EVENT_EXIT = TAG_EXIT,
	EVENT_TAIL = TAG_TAIL,         /* a tail call to a traced function */
	EVENT_TAIL_OUT = TAG_TAIL_OUT, /* a tail call into untraced code */
	EVENT_NOTE = TAG_NOTE,
	EVENT_TAIL_WATCHED = TAG_TAIL_WATCHED, /* one into untraced code, whose return is seen */
	EVENT_RETURN = 1 << TAG_KIND_BITS,     /* that return; its function is NO_FUNCTION */
	EVENT_ENTRY_ARGUMENT = TAG_ENTRY_ARGUMENT, /* only in foreign formats */
};

struct event {
	uint64_t time;     /* nanoseconds since the recording began */
	uint64_t sp;       /* the stack pointer; 0 in a format that has none */
	uint32_t function; /* in the catalog; for a note, its index in the batch's notes */
	uint32_t kind;
};

static inline bool event_has_function(const struct event *event)
{
	return event->kind != EVENT_NOTE && event->kind != EVENT_RETURN;
}

/* Anything in a thread's stream other than an entry or exit. format/slot.h lists the types. */
struct note {
	enum note_type type;
	uint32_t size;
	const uint8_t *data;
};

/* Consecutive events of one thread, valid until the next call to the reader. */
struct batch {
	uint32_t thread;
	bool after_gap;   /* events are missing just before these */
	bool inherited;   /* they come from a checkpoint, and reopen the calls that were open */
	bool ends_thread; /* these are the thread's last events */
	uint64_t horizon; /* no other thread has an unread event before this time */
	const struct event *events;
	size_t count;
	const struct note *notes;
};

struct trace_thread {
	uint32_t process; /* an index */
	uint32_t tid;
	uint32_t stream;    /* its number in the file */
	uint32_t forked_by; /* the thread that it is a copy of, as index + 1; set by the engine */
	char name[THREAD_NAME_LIMIT + 1];
	bool named;     /* the program set `name` through the API */
	bool exited;    /* it ended before its process did */
	bool saw_exit;  /* it ended its process */
	bool cut_short; /* its last events may be missing */
	bool renamed;   /* `name` is newer than the one that it started with */
	uint64_t events;
	uint64_t start, end;
};

struct trace_process {
	uint32_t pid;
	char *command; /* NULL if unknown */
	enum ending_kind ending;
	int code;     /* the exit status or the signal */
	bool stopped; /* recording stopped at `end`; later events are ignored */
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
	bool by_filter; /* a filter did it, not the overhead budget */
};

/* Why a flight recorder saved a window. */
struct trace_window {
	uint64_t time;
	uint32_t function; /* of the slow call that ended then; UINT32_MAX for a snapshot */
	uint64_t duration;
};

/* How `fluoro record` was told to narrow the recording; zeros if it was not. */
struct trace_options {
	uint64_t ring_size, min_duration, resolution, delay;
	uint64_t full_at; /* when it reached --max-size */
	uint32_t budget_ppm, max_depth;
	bool attached, overwritten;
};

/* In nanoseconds, with both ends. */
struct time_window {
	uint64_t from, to;
};

static inline uint64_t window_length(struct time_window window)
{
	return window.to - window.from;
}

#define WHOLE_TRACE ((struct time_window){ 0, UINT64_MAX })

struct trace;

#define NO_THREAD UINT32_MAX

/* Some of a trace's events, as a trace of their own that shares the catalog, threads and processes.
 * Reading it changes none of those. */
struct trace_part {
	struct trace *trace;
	/* The threads that it goes on with from the part before, and leaves to the next; or
	 * NO_THREAD. */
	uint32_t first_thread, last_thread;
};

struct trace_ops {
	/* The next events, or false at the end. Damage becomes a warning and a gap. */
	bool (*peek)(struct trace *trace, struct batch *out);
	/* Takes the first `count` events of that batch. If any are left, the reader serves the
	 * other threads up to the time of the next one before it returns to this thread. */
	void (*consume)(struct trace *trace, size_t count);
	void (*destroy)(struct trace *trace);
	/* Optional, before the first peek: skips the parts of the file that are not needed to
	 * rebuild the calls between these times. */
	void (*narrow)(struct trace *trace, uint64_t from, uint64_t to);

	/* These are optional, for reading on several threads. */
	/* Before the first peek: makes up to `wanted` parts, and returns how many; or 0. The trace
	 * itself stays unread. */
	size_t (*split)(struct trace *trace, struct trace_part *out, size_t wanted);
	/* Completes the threads and processes from parts that have been read to their ends. False
	 * if they met anything that needs a warning; the trace can then still be read whole. */
	bool (*gather)(struct trace *trace, const struct trace_part *parts, size_t count);
	/* Frees the parts. If they were `used`, their events count as read from the trace. */
	void (*join)(struct trace *trace, struct trace_part *parts, size_t count, bool used);
};

/* A reader embeds this. Threads, processes and warnings are complete once peek is false. */
struct trace {
	const struct trace_ops *ops;
	struct catalog *catalog;
	char *path;
	VEC(struct trace_thread) threads;
	struct map thread_ids; /* process and tid to index + 1; filled on first use */
	VEC(struct trace_process) processes;
	VEC(struct trace_object) objects;
	VEC(struct trace_toggle) toggles; /* by time */
	VEC(struct trace_window) windows; /* by time */
	/* For recorded values, by the file's function ids: a struct layout, and the index in the
	 * catalog + 1. */
	struct map layouts;
	const struct map *functions_by_id;
	VEC(struct time_window) hold_ups; /* by time: when times are coarser than the resolution */
	struct trace_options options;
	const struct trace_activity *activity; /* NULL if the trace has none */
	string_vec warnings;
	struct error failure; /* set if reading stopped on an error */

	/* NULL for Fluoro's own format. Otherwise what the file is, such as "an XRay FDR log". */
	const char *foreign_format;
	bool sums_only; /* the file holds totals for each call path, and no events or times */

	uint32_t version, flags;
	uint64_t size, wall_ns;
	double ticks_per_ns;
	bool is_growing;   /* it is still being recorded */
	bool write_failed; /* so any thread may lack its last events */
	uint32_t probe_ps; /* what recording one event cost, in picoseconds */
	uint32_t skipped;  /* functions that a filter left out */
	uint64_t events_expected, events_read, events_dropped;
	uint64_t arguments, custom_events, typed_events;
};

static inline void trace_count_note(struct trace *trace, const struct note *note)
{
	trace->arguments += note->type == NOTE_ARGUMENT || note->type == NOTE_ARGUMENTS;
	trace->custom_events += note->type == NOTE_CUSTOM;
	trace->typed_events += note->type == NOTE_TYPED;
}

static inline uint32_t trace_pid_of(const struct trace *trace, uint32_t thread)
{
	return trace->processes.items[trace->threads.items[thread].process].pid;
}

/* Opens one of Fluoro's own traces. Fails only if nothing can be read. */
struct trace *trace_open(const char *path, struct catalog *catalog, struct error *err);
/* The same for a caller that will narrow it to this window. If the trace is large, the threads,
 * toggles and saved windows that lie outside are left out of its lists. */
struct trace *trace_open_window(const char *path, struct catalog *catalog,
				struct time_window window, struct error *err);
void trace_close(struct trace *trace);
/* When the last of its processes ended. */
uint64_t trace_end(const struct trace *trace);
/* The window that was saved for the call of `function` that ended at `time`, or NULL. */
const struct trace_window *trace_window_at(const struct trace *trace, uint32_t function,
					   uint64_t time);
/* How much of this window lies in hold-ups. With `leading`, only one at its start counts. */
uint64_t trace_held_up_ns(const struct trace *trace, struct time_window window, bool leading);
/* Reports that the trace holds more than `limit` of `what`. Always false. */
bool trace_fail_limit(const struct trace *trace, uint64_t limit, const char *what,
		      struct error *err);
__attribute__((format(printf, 2, 3))) void trace_warn(struct trace *trace, const char *format, ...);
