/* The call tree behind `fluoro tree` and the flame graphs: a node for each path of calls from a
 * root, with threads and processes merged. Replay traces into `sink`, call tree_finish, and visit
 * the nodes with tree_walk. */
#pragma once

#include "analysis/spent.h"

enum { TREE_NODE_LIMIT = 4 << 20 };

/* The sink's number for a call has this if the call is summed into an ancestor's node. */
#define TREE_NODE_CUT (UINT32_C(1) << 31)

/* Which part of the time a tree counts. */
enum tree_weight { WEIGHT_TIME, WEIGHT_CPU, WEIGHT_WAIT, WEIGHT_BLOCKED, WEIGHT_PREEMPTED };
#define TREE_WEIGHTS "time|cpu|wait|blocked|preempted"

/* A parent always comes before its children. */
struct tree_node {
	uint32_t function, parent, depth;
	uint32_t recent_child; /* while reading: saves a lookup when a loop calls it again */
	bool has_cut_calls;    /* `self` includes the time of callees that have no node */
	bool is_estimated, has_estimated_self; /* see estimate.h */
	uint64_t calls, self;
	uint64_t total; /* set by tree_finish */
};

struct tree {
	struct sink sink;
	uint32_t max_depth;
	VEC(struct tree_node) nodes; /* the first is the root, which is no function */
	struct map children;         /* parent and function to node */
	bool overflowed;             /* some paths were cut short at TREE_NODE_LIMIT */
	enum tree_weight weight;
	bool is_weighed;
	VEC(struct state_times) states; /* by node, unless all time counts */

	/* Set by tree_finish: node n's children are order[first_child[n] .. first_child[n + 1]). */
	uint32_t *order, *first_child;
};

/* The time of calls below `max_depth` goes to their ancestor at that depth. */
void tree_init(struct tree *tree, uint32_t max_depth);
/* Before reading: makes tree_finish cut the times down to that part. */
void tree_weigh(struct tree *tree, enum tree_weight weight);
/* After reading: does that now. */
void tree_apply_weight(struct tree *tree);
/* Sums the totals, and orders each node's children by them, largest first. */
void tree_finish(struct tree *tree);
/* Visits parents before children, without the root. `visit` says whether to descend. */
void tree_walk(const struct tree *tree, bool (*visit)(void *context, const struct tree_node *node),
	       void *context);
void tree_free(struct tree *tree);
