/* The data of `fluoro view`: a sink that draws any number of calls in a bounded number of slices
 * (slices.h), and also sums them by path (call_paths.h). It feeds the collector of `fluoro slow`
 * too, which saves a pass.
 *
 * Calls shorter than the resolution are merged. The resolution starts at zero, and grows whenever
 * the slices become too many. Inside the notable calls, which a first pass has found
 * (slowest_calls.h), a finer resolution applies. */
#pragma once

#include "analysis/overview/call_paths.h"
#include "analysis/overview/lane_key.h"
#include "analysis/overview/legend.h"
#include "analysis/overview/slices.h"
#include "analysis/overview/slowest_calls.h"
#include "analysis/overview/valued_calls.h"
#include "analysis/slow/blame.h"

enum {
	OVERVIEW_SLICE_LIMIT = 1000000,
	OVERVIEW_DETAIL_DIVISOR = 3,  /* the notable calls get this part of the slices */
	OVERVIEW_DEPTH_LIMIT = 512,   /* deeper calls are merged into their caller at this depth */
	OVERVIEW_STACK_LIMIT = 20000, /* further stacks get a lane only for a notable call */
	OVERVIEW_LEVELS = 80,
};

struct lane_frame {
	uint64_t start, value;
	struct notable_call *notable; /* or NULL */
	uint8_t level, flags;
};

struct overview_lane {
	uint64_t key;
	enum lane_kind kind;
	uint32_t thread; /* across all traces; the first to run it, if it is a coroutine's */
	uint32_t stack;
	uint64_t begun;
	uint64_t time; /* the latest: the clocks of two threads can differ slightly */
	VEC(struct lane_frame) open;
	uint64_t too_deep_calls; /* under the open call at the depth limit */
	uint32_t too_deep_height;
	struct notable_call *notable; /* the next to begin, or NULL */
	slice_vec slices;
};

struct overview {
	struct sink sink;
	const uint32_t *first_thread; /* what the current trace's thread 0 is numbered */
	struct profile profile;       /* summed in the first pass */
	struct call_paths paths;
	struct collector collector;
	struct legend legend;
	notable_call_vec notable_calls;
	struct valued_calls valued_calls;
	VEC(struct overview_lane *) lanes;
	size_t stacks_kept, stacks_left_out;
	uint64_t resolution; /* in ns, outside the notable calls */

	struct map by_key;        /* to a lane, or to `left_out` */
	struct map first_notable; /* by lane key */
	struct overview_lane left_out, *recent;
	uint64_t recent_key;
	size_t slice_count, slice_limit, usual_slice_limit;
	int detail_halvings; /* how often the detail in notable calls was halved */
	uint64_t resolutions[OVERVIEW_LEVELS]; /* by the `level` of a slice */
};

/* Takes over the finished first pass's profile and its notable calls. `picks` are to be explained.
 */
void overview_init(struct overview *overview, struct slowest_calls *finder, const pick_vec *picks,
		   size_t slice_limit);
/* Coarsens the resolution until 30% of the slices are gone. False if that cannot be reached. */
bool overview_coarsen(struct overview *overview);
void overview_free(struct overview *overview);
