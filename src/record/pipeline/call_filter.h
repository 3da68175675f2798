/* The call filter takes calls that are too short (--min-duration) or too deep (--max-depth) out of
 * a thread's slots before they are stored. It keeps any call that it cannot be sure of, such as
 * one that spans two runs; readers apply the same limits again, exactly. */
#pragma once

#include "record/flight/triggers.h"

/* What the filter remembers of a thread. All zeros at the start of a stream. */
struct filtered_thread {
	struct live_thread thread;
	VEC(struct filtered_call {
		uint64_t sp;
		uint64_t mark; /* the slots put out before its entry, over the whole recording */
	})
	calls;                 /* the open ones, by depth */
	uint32_t hidden_depth; /* of the outermost open call that is too deep, or 0 */
};

struct call_filter {
	struct sink sink;
	uint64_t min_ticks;
	uint32_t max_depth;              /* 0 for no limit */
	const struct triggers *triggers; /* optional: their calls are never too deep */
	struct live_engine live;

	/* Of the run that is being filtered: */
	const struct slot_run *run;
	struct filtered_thread *thread;
	const struct stack *own;
	uint32_t next; /* the first event that has not been put out or dropped */
	/* On that event. One that is needed stays even if it is too deep. */
	enum { NEXT_PLAIN, NEXT_DROPPED, NEXT_PINNED, NEXT_NEEDED } verdict;
	struct slot_range unwound; /* a NOTE_UNWOUND, kept only if a call that it ends is */
	uint64_t base, count;      /* slots put out before this run, and up to now */
	uint64_t pinned;           /* the output up to here cannot be taken back */
	struct slot pruned[BLOCK_SLOTS], slots[BLOCK_SLOTS];
};

void call_filter_init(struct call_filter *filter, const struct objects *objects,
		      uint32_t max_depth);
/* The result is valid until the next call. */
struct slot_run call_filter_apply(struct call_filter *filter, struct filtered_thread *thread,
				  const struct slot_run *whole);
