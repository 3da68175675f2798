/* The part that the exports of single calls share: Perfetto, Chrome, speedscope and calls-csv.
 *
 * The timeline is a sink that sorts calls and marks onto tracks, which a viewer draws as rows. On
 * each track, calls nest and time never runs backward. A format supplies a `struct
 * timeline_format`, whose callbacks write each track, function and event as the timeline meets
 * it. */
#pragma once

#include "base/output.h"
#include "reader/reader.h"

/* Perfetto nests no deeper on one track. Beyond that it silently ends the wrong slices. */
enum { PERFETTO_LEVELS = 255 };

enum track_kind {
	TRACK_THREAD,
	TRACK_COROUTINE,
	TRACK_DEEPER, /* continues a stack that is too deep for one track */
	TRACK_SPANS,  /* a thread's spans, which need not nest with its calls */
	TRACK_MARKS,  /* a thread's marks, which would cover its calls if drawn there */
	TRACK_STATES, /* when a thread was running, blocked or preempted */
	TRACK_WARNINGS,
};

/* A call that has not ended yet. */
struct open_slice {
	uint64_t id; /* from 1, in the order in which calls were read */
	uint64_t start, argument;
	uint32_t function;
	bool has_argument;
};

struct track {
	enum track_kind kind;
	uint32_t number; /* from 0 */
	const struct trace *trace;
	uint32_t thread, stack; /* in the trace; a coroutine has the thread that it began on */
	uint32_t process;       /* from 0, counting those of all traces */
	/* Viewers need unique ids: these are the real ones, or substitutes if those are taken. */
	uint32_t pid, tid;
	bool first_of_process;
	uint64_t time; /* of its latest event */
	VEC(struct open_slice) open;
	const struct track *owner;   /* the thread of a track of states */
	struct track *spans, *marks; /* of a thread, or NULL */
	uint32_t depth;              /* how many calls enclose its outermost ones */
	struct track *outer, *inner; /* the neighbouring tracks of a deep stack, or NULL */
	struct track *root;          /* where its stack begins */
	struct track *innermost;     /* in a root: the track with the innermost open call */
};

struct timeline;

/* The callbacks of one format. The time of an event is the `time` of its track. */
struct timeline_format {
	size_t size;     /* of the writer, which begins with its timeline */
	uint32_t levels; /* the most that a track can nest */
	bool shows_states;
	void (*start)(struct timeline *timeline); /* optional */
	/* Optional. Each comes before the first use of what it describes. */
	void (*add_track)(struct timeline *timeline, const struct track *track);
	void (*add_function)(struct timeline *timeline, const struct function *function);
	/* `open` is optional. During both, the call is the track's last open slice. */
	void (*open)(struct timeline *timeline, const struct track *track, uint32_t function);
	void (*close)(struct timeline *timeline, const struct track *track,
		      const struct call *call);
	/* Any mark but the argument of a slice. `name` and `data` are plain text; `data` is NULL if
	 * there is no payload. */
	void (*mark)(struct timeline *timeline, const struct track *track, const struct mark *mark,
		     const char *name, const char *data);
	void (*finish)(struct timeline *timeline); /* optional */
	void (*destroy)(struct timeline *timeline);
};

struct timeline_options {
	bool wall_clock;    /* times count from 1970 */
	uint32_t max_depth; /* deeper calls are left out, but not their marks */
};

struct timeline {
	struct sink sink;
	const struct timeline_format *format;
	struct reader *reader;
	struct output *out;
	struct timeline_options options;
	uint64_t origin; /* what the current trace's time 0 is written as */

	VEC(struct track *) tracks;
	struct track *thread; /* the thread of the latest event */
	struct track *recent; /* the track of the latest event */
	uint64_t recent_key;
	struct map by_thread, by_stack, by_process;
	struct map pids, tids; /* the ids in use */
	uint32_t substitute_ids, functions;
	uint64_t calls;
	struct value_list values; /* for a format to decode a call's into */
};

extern const struct timeline_format perfetto_format, chrome_format, speedscope_format,
	calls_csv_format;

/* Failures are reported through `out->failure`. */
struct timeline *timeline_create(const struct timeline_format *format, struct reader *reader,
				 struct timeline_options options, struct output *out);
void timeline_finish(struct timeline *timeline);
void timeline_destroy(struct timeline *timeline);

static inline const struct trace_thread *track_thread(const struct track *track)
{
	return &track->trace->threads.items[track->thread];
}

static inline const struct trace_process *track_process(const struct track *track)
{
	return &track->trace->processes.items[track_thread(track)->process];
}

/* For the caller to escape and free. Threads can be renamed, so these are final only at the end. */
char *track_name(const struct track *track);
char *track_process_name(const struct timeline *timeline, const struct track *track);
