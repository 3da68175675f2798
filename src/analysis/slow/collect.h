/* The second pass of `fluoro slow NAME`: a sink that records what happened inside the calls that
 * the selector picked (select.h). For each it sums the time of every function that ran. For a slow
 * call it also keeps the call tree, the argument and the marks. The typical calls of a function are
 * added up in its baseline. */
#pragma once

#include "analysis/profile/tree.h"
#include "analysis/slow/typical.h"
#include "analysis/slow/waits.h"

enum { COLLECTED_MARK_LIMIT = 32 };

#define NO_CALLER UINT32_MAX

/* What one function did within a collected call. */
struct usage {
	uint32_t function;
	uint32_t open; /* how many of its calls have not ended */
	uint64_t calls, self;
	uint64_t total;     /* recursive time counts once */
	uint64_t uncertain; /* all of `self`, if the function stands for unassigned time */
	/* The parts of `self` and `total` in which the thread was not running. While a call is
	 * open, the second is less by what the collected call had when that began. */
	struct state_times self_states, total_states;
};

struct usage_table {
	VEC(struct usage) list;
	struct map by_function; /* to index + 1 */
};

/* The sums over the typical calls of one function. */
struct baseline {
	uint64_t count, duration;
	struct state_times states;
	struct usage_table usages;
};

/* Each mark owns its bytes. */
typedef VEC(struct mark) mark_vec;

struct collected_call {
	struct pick pick;
	bool begun, ended;
	bool has_stopped;             /* `states` is not all zeros */
	struct collected_call *outer; /* without trees: the next one around it, or NULL */
	uint32_t caller;              /* a function, or NO_CALLER */
	uint64_t start;
	struct call call; /* its duration includes what is missing */
	/* The first is that of the call's own function. Only a slow call keeps its list. */
	struct usage_table usages;
	struct state_times states;

	/* The rest is kept for slow calls only. */
	struct tree tree; /* node 1 is the call; short cycles of recursion are folded */
	size_t node_limit;
	bool has_argument;
	uint64_t argument;
	struct call_values values;
	mark_vec context; /* the spans around the call, and the mark that came just before it */
	mark_vec marks;   /* the first ones that were made in it */
	uint64_t mark_count;
	call_wait_vec waits;
	struct sample_counts samples;
};

/* An open call, as seen from one collected call around it. Collected calls can nest, so an open
 * call has a list of these, one for each. Without trees it has only that of the innermost, whose
 * sums are added to the next one's when it ends. */
struct collector_frame {
	uint32_t collected, usage, node;
	uint32_t next; /* in that list, or in the list of unused frames; 0 at the end */
	bool root;
};

struct collector_thread {
	uint64_t begun, wanted; /* ordinals of the last call, and of the next to collect */
	size_t next;            /* the index in `calls` of the next to collect */
	mark_vec spans;         /* the open ones */
	mark_vec recent;        /* the last mark, if no span has begun or ended since */
	uint64_t marks_seen;
	/* By baseline: `marks_seen` when a call of that function last began or ended. A mark
	 * belongs only to the first call after it. */
	VEC(uint64_t) marks_used;
};

struct collector {
	struct sink sink;
	bool keeps_trees;
	VEC(struct baseline) baselines;
	VEC(uint32_t) baseline_of; /* by function: index + 1, or 0 if none of its calls is picked */
	uint64_t marks_kept;       /* inside slow calls */
	VEC(struct collected_call) calls;
	VEC(struct collector_thread) threads;
	VEC(struct collector_frame) frames;
	uint32_t unused_frames;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
};

/* `picks` have been put in order. With trees, a call costs time for each collected call around it.
 */
void collector_init(struct collector *collector, const pick_vec *picks, bool keeps_trees,
		    const uint32_t *first_thread);
/* The sink's `started` and `end`, for another sink that feeds it and numbers calls in its own way.
 */
void collector_start(struct collector *collector, uint32_t node, uint64_t time);
void collector_end(struct collector *collector, uint32_t node, const struct call *call);
/* For a function that has a pick. */
const struct baseline *collector_baseline(const struct collector *collector, uint32_t function);
/* All zeros if the function is not in the table. */
struct usage usage_table_find(const struct usage_table *table, uint32_t function);
void collector_free(struct collector *collector);
