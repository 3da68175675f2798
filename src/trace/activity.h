/* Reads what the kernel did with a trace's threads (format/activity.h). The index pass only notes
 * where each thread's segments are in the file. A cursor then decodes one thread's stretches from
 * any time on, a segment at a time. */
#pragma once

#include "base/cursor.h"
#include "format/activity.h"
#include "trace/clock.h"
#include "trace/read/chunks.h"
#include "trace/trace.h"

enum run_state { STATE_RUNNING, STATE_BLOCKED, STATE_PREEMPTED, STATE_UNKNOWN, RUN_STATES };

#define NO_HOLDER UINT32_MAX
#define NO_PLACE UINT32_MAX

/* What a thread was blocked on. */
struct wait {
	enum wait_kind kind;
	uint32_t holder_tid; /* 0 if there is none */
	uint32_t holder;     /* that thread's index, or NO_HOLDER if it is not in the trace */
	char syscall[32], file[WAIT_TEXT_LIMIT]; /* may be empty */
};

/* For the caller to free. */
static inline struct wait *wait_copy(const struct wait *wait)
{
	return wait ? xmemdup(wait, sizeof *wait, sizeof *wait) : NULL;
}

struct stretch {
	uint64_t start, end;
	enum run_state state;
	uint32_t place;          /* in the catalog, of a sample taken at `end`; or NO_PLACE */
	const struct wait *wait; /* NULL if it is not known */
};

struct activity_segment {
	uint32_t stream, size;
	uint64_t offset, from, to; /* in ticks */
};

struct trace_activity {
	VEC(struct activity_segment) segments; /* by stream and time */
	VEC(uint32_t) places;                  /* the file's numbers to the catalog's + 1 */
	struct map threads;                    /* stream to index + 1 */
	const struct file *file;
	const struct trace_clock *clock;
	uint64_t names_size;
	uint64_t sample_period; /* 0 if there are no samples, or they stopped early */
	bool samples_kernel;
	bool presumes; /* short waits may have passed for running */
};

/* For the index pass. Both are false if the payload is damaged. */
bool activity_add_chunk(struct trace_activity *activity, const struct chunk *chunk,
			const byte_vec *payload);
bool activity_add_places(struct trace_activity *activity, struct catalog *catalog,
			 const byte_vec *payload);
/* Makes it the trace's, unless it is empty. */
void activity_finish(struct trace_activity *activity, struct trace *trace);
void activity_release(struct trace_activity *activity);

struct activity_cursor {
	const struct trace *trace;
	const struct activity_segment *next, *last; /* `last` is one past the thread's */
	byte_vec bytes;
	struct cursor rest;
	uint64_t ticks; /* where `rest` begins */
	bool ended;
	struct wait *wait;
	struct stretch stretch; /* the current one */
};

/* Makes the stretch that holds `time` the current one. The stretches leave no time out, and the
 * last never ends. In a trace without activity, that is the only one, and it is unknown. */
void activity_open(const struct trace *trace, uint32_t thread, uint64_t time,
		   struct activity_cursor *out);
void activity_next(struct activity_cursor *cursor);
void activity_close(struct activity_cursor *cursor);
