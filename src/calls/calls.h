/* The engine turns events into calls. It keeps the open calls of every stack, decides by the rules
 * in rules.h when each one ends, and hands it to a sink. Every report and export is such a sink.
 *
 * It is incremental: create it, feed it batches of events, and finish it. calls_replay does that
 * for a whole trace; the recorder feeds it while the program runs. */
#pragma once

#include "calls/marks.h"
#include "calls/values/values.h"
#include "trace/activity.h"

enum {
	CALL_DEPTH_LIMIT = 4 << 20,
	FRAME_ROOM_LIMIT = 8 << 20, /* of all stacks together, each of which grows by doubling */
	COROUTINE_LIMIT = 1 << 20,
	OPEN_STACK_LIMIT = 1 << 16, /* the most that `open_stacks` lists */
	/* Past this many tail calls in a row, each further one replaces the last. */
	TAIL_CHAIN_LIMIT = 1024,
	OPEN_STACK_SHOWN = 32,
};

enum call_flag {
	CALL_OUTERMOST = 1, /* no other call of this function encloses it */
	/* Entered before what is read: by a parent process, or ahead of a window. It has time but
	 * does not count as a call. */
	CALL_INHERITED = 2,
	CALL_END_UNSEEN = 4,
	CALL_CUT = 8,         /* goes on after what is read, so its duration is no latency */
	CALL_UNASSIGNED = 16, /* no call, but a stretch that unassigned.h has set apart */
	CALL_SPLIT = 32, /* only on a frame: its call began in an earlier part; see parallel.h */
	/* It began or ended in a hold-up of the coarse clock, so its duration may be far off. */
	CALL_COARSE = 64,
	CALL_HAS_VALUES = 128,
};

/* Times leave out what passed while the call's stack was suspended. */
struct call {
	uint32_t function, thread;
	uint32_t node; /* what the sink's `begin` returned */
	uint32_t flags;
	uint32_t stack; /* 0 for the thread's own, or a number for a coroutine's */
	uint64_t end;   /* on the trace's clock */
	uint64_t duration, self;
	/* The last stretch, in which the call may already have been over. With `sets_doubt_apart`,
	 * that stretch follows `end`. */
	uint64_t uncertain;
	/* For an inherited call that fired a trigger: how long it had run before `duration` began.
	 */
	uint64_t missing;
	const struct call_values *values; /* NULL if it has none, or the sink wants none */
};

/* Whether a call's duration is a latency: all of the call was read, and can be timed. */
static inline bool call_is_whole(const struct call *call)
{
	return !(call->flags & (CALL_INHERITED | CALL_CUT | CALL_COARSE));
}

static inline uint64_t call_latency(const struct call *call)
{
	return call->missing + call->duration;
}

/* Whether call_latency is all the time that it took. */
static inline bool call_has_latency(const struct call *call)
{
	return !(call->flags & (CALL_INHERITED | CALL_CUT | CALL_UNASSIGNED | CALL_COARSE)) ||
	       call->missing;
}

/* Like catalog_resolution, but UINT64_MAX for a call whose duration is not known at all. */
static inline uint64_t call_resolution(const struct catalog *catalog, uint32_t function,
				       uint32_t flags)
{
	return flags & CALL_COARSE ? UINT64_MAX : catalog_resolution(catalog, function);
}

/* A part of an open call's self time in which its thread was not known to be running, or else one
 * that ends in a sample. */
struct spent_time {
	struct stretch stretch; /* its `wait` lasts only until the sink returns */
	uint32_t function, node, thread, stack;
	bool in_tracer; /* the runtime was at its own work, such as waiting for the recorder */
	bool is_coarse; /* by --resolution, so a sample may be of another function nearby */
};

/* The calls of one stack come in order and nest. Different stacks take turns in no fixed order. */
struct sink {
	/* Optional. Returns the sink's own number for a call of `function` under the call that it
	 * numbered `parent`, which is 0 at the root of a stack. */
	uint32_t (*begin)(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function);
	/* Optional: follows `begin`, with the number that it returned. XRay's profiles have no
	 * times, and never call it. */
	void (*started)(struct sink *sink, uint32_t thread, uint32_t stack, uint32_t node,
			uint64_t time);
	void (*end)(struct sink *sink, const struct call *call);
	void (*mark)(struct sink *sink, const struct mark *mark); /* optional */
	/* Calls are to end with their values; and their arguments are to be marks too. */
	bool wants_values, marks_values;
	/* Optional, and never called for a trace without activity. */
	void (*spent)(struct sink *sink, const struct spent_time *spent);
	/* Optional, for a sink whose results are sums, and which can so be fed on several threads.
	 * `split` returns an empty twin. `join` frees twins, and if they are `wanted` adds their
	 * sums first; it is false, and adds nothing, if they are not or it cannot. */
	struct sink *(*split)(struct sink *sink);
	bool (*join)(struct sink *sink, struct sink **twins, size_t count, bool wanted);
};

extern struct sink muted_sink; /* ignores everything */

struct engine;

/* Turns a batch of events into calls. Returns how many events it took: fewer than all if other
 * threads must catch up first. */
typedef size_t rule_set(struct engine *engine, const struct batch *batch);

/* What a thread was in the middle of when its process ended. */
struct open_stack {
	uint32_t thread;
	uint32_t depth;
	/* The innermost calls, with direct recursion as one entry. */
	uint32_t count, functions[OPEN_STACK_SHOWN], repeats[OPEN_STACK_SHOWN];
};

struct replay {
	/* Optional: called now and then. */
	void (*progress)(const struct trace *trace);
	VEC(struct open_stack) open_stacks; /* for the caller to free */

	/* Only the calls from `from` until before `to` reach the sink, cut to fit. A `to` of 0 is
	 * no limit.
	 */
	uint64_t from, to;
	bool in_order;         /* threads take turns by the event, and not by the batch */
	bool compensate;       /* take the cost of each event out of the times */
	bool sets_doubt_apart; /* see unassigned.h */
	uint64_t events_seen;  /* between `from` and `to` */

	rule_set *rules;       /* NULL for Fluoro's own, which go by the stack pointer */
	bool drops_open_calls; /* those that are still open at the end never reach the sink */
	bool stopped;          /* set by a rule or a sink to read no further */
};

/* `trace` gives the functions and threads, and may gain more of them between batches. */
struct engine *engine_create(struct trace *trace, struct sink *sink, struct replay *replay);
/* Returns how many events it took: fewer than all if other threads must catch up first. */
size_t engine_feed(struct engine *engine, const struct batch *batch);
/* Cuts the thread's open calls, and lets another thread have its number. */
void engine_forget_thread(struct engine *engine, uint32_t thread);
/* Ends the calls that are still open. False if the events went past one of the limits above. */
bool engine_finish(struct engine *engine, struct error *err);
void engine_destroy(struct engine *engine);

/* Reads the whole trace, and adds to its warnings. Every call that begins also ends, unless
 * `drops_open_calls` is set. */
bool calls_replay(struct trace *trace, struct sink *sink, struct replay *replay, struct error *err);
