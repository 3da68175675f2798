/* Puts the functions that the overhead budget dropped back into the call tree, by estimate.
 *
 * While a function is dropped, its time is its caller's and its callees hang from that caller. But
 * every such gap follows a moment in which nothing was dropped. The estimator takes that moment for
 * a sample, and shares out what was measured in the gap in the sample's proportions. The calls and
 * total times of functions that were kept stay as they were measured.
 *
 * Replay traces into the sink that estimator_init returns, which passes everything on to the tree.
 * Then call estimator_finish, before tree_finish. */
#pragma once

#include "analysis/profile/tree.h"
#include "reader/reader.h"

/* From `sample` to `gap` nothing was dropped, and from then to `end` something was. */
struct budget_cycle {
	uint64_t sample, gap, end;
	uint32_t period; /* neighbouring cycles are estimated together */
};

/* What one node of the tree did in one period. */
struct node_usage {
	uint32_t node, period;
	double sample_calls, sample_ns, gap_calls, gap_ns;
	double tracer_ns; /* of sample_ns */
};

struct thread_place {
	uint64_t since;
	uint32_t node, stack;
	uint32_t cycle; /* the first that does not end before `since` */
};

struct estimator {
	struct sink sink;
	struct tree *tree;
	const struct reader *reader;
	uint32_t max_depth; /* the tree's own */

	/* Of the trace that is being read. */
	size_t traces;
	double event_ns;
	VEC(struct budget_cycle) cycles;
	VEC(struct thread_place) places; /* by thread */

	uint32_t periods;
	struct map dropped; /* holds each period and function */
	VEC(struct node_usage) usages;
	struct map usage_of;       /* period and node to usage + 1 */
	VEC(uint32_t) last_usages; /* by node: usage + 1, which saves most lookups */
	VEC(double) node_ns;       /* by node: all the time that was seen in it */
};

struct sink *estimator_init(struct estimator *estimator, struct tree *tree,
			    const struct reader *reader);
/* Changes the tree's nodes, marks those that it changed, and frees the estimator. */
void estimator_finish(struct estimator *estimator);
