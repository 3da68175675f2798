/* The second reading: a sink that keeps what happened inside the calls that a selector picked. */
#pragma once

#include "analysis/profile/tree.h"
#include "analysis/slow/select.h"

enum { CAPTURED_MARK_LIMIT = 32 };

#define NO_CALLER UINT32_MAX

/* What one function did within a captured call. */
struct usage {
	uint32_t function;
	uint32_t open;
	uint64_t calls, self;
	uint64_t total;     /* recursive time counts once */
	uint64_t uncertain; /* the part of `self` in which a call may already have been over */
};

/* Each mark owns its bytes. */
typedef VEC(struct mark) mark_vec;

struct collected_call {
	struct pick pick;
	bool ended;
	uint32_t caller; /* a function, or NO_CALLER */
	uint64_t start;
	struct call call;
	VEC(struct usage) usages; /* the first is that of the call's own function */
	struct map usage_of;      /* function to index + 1 */

	/* The rest is kept for slow calls only. */
	struct tree tree; /* node 1 is the call; short cycles of recursion are folded */
	size_t node_limit;
	bool has_argument;
	uint64_t argument;
	mark_vec context; /* the spans around the call, and the mark that came just before it */
	mark_vec marks;   /* the first ones that were made in it */
	uint64_t mark_count;
};

/* An open call as one capture sees it. Captured calls can nest, so a call can have several. */
struct capture_frame {
	uint32_t capture, usage, node;
	uint32_t next; /* the same call in an enclosing capture, or the next unused frame; or 0 */
	bool root;
};

struct capture_thread {
	uint64_t begun, wanted; /* ordinals: of the last call, and of the next to capture */
	size_t next;            /* that one's index */
	mark_vec spans;         /* that are open */
	mark_vec recent;        /* the last mark, if no call of a subject began or ended since */
};

struct collector {
	struct sink sink;
	const struct selector *selector;
	VEC(struct collected_call) calls;
	VEC(struct capture_thread) threads;
	VEC(struct capture_frame) frames;
	uint32_t unused_frames;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
};

/* `picks` are from selector_finish. */
void collector_init(struct collector *collector, const struct selector *selector,
		    const pick_vec *picks, const uint32_t *first_thread);
void collector_free(struct collector *collector);
