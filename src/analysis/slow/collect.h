/* The second pass of `fluoro slow NAME`: a sink that records what happened inside the calls that
 * the selector picked (select.h). For each it sums the time of every function that ran. For a slow
 * call it also keeps the call tree, the argument and the marks. */
#pragma once

#include "analysis/profile/tree.h"
#include "analysis/slow/select.h"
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

/* Each mark owns its bytes. */
typedef VEC(struct mark) mark_vec;

struct collected_call {
	struct pick pick;
	bool ended;
	uint32_t caller; /* a function, or NO_CALLER */
	uint64_t start;
	struct call call;         /* its duration includes what is missing */
	VEC(struct usage) usages; /* the first is that of the call's own function */
	struct map usage_of;      /* function to index + 1 */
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
 * call has a list of these, one for each. */
struct collector_frame {
	uint32_t collected, usage, node;
	uint32_t next; /* in that list, or in the list of unused frames; 0 at the end */
	bool root;
};

struct collector_thread {
	uint64_t begun, wanted; /* ordinals of the last call, and of the next to collect */
	size_t next;            /* the index in `calls` of the next to collect */
	mark_vec spans;         /* the open ones */
	mark_vec recent;        /* the last mark, until a matched function begins or ends */
};

struct collector {
	struct sink sink;
	const struct selector *selector;
	VEC(struct collected_call) calls;
	VEC(struct collector_thread) threads;
	VEC(struct collector_frame) frames;
	uint32_t unused_frames;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
};

/* `picks` are from selector_finish. */
void collector_init(struct collector *collector, const struct selector *selector,
		    const pick_vec *picks, const uint32_t *first_thread);
void collector_free(struct collector *collector);
