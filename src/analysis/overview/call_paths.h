/* The sums behind the page's flame graph and its lists of callers and callees, in bounded memory.
 *
 * Every path gets a node in the tree until there are EXACT_PATH_LIMIT. After that, a path gets one
 * when a sample falls in it, and samples are taken evenly in the time of the calls that have none.
 * So a path that takes much time still gets its node, and lacks only its first calls. Their time
 * stays in the totals of their callers. The sums by caller and callee are always exact. */
#pragma once

#include "analysis/profile/tree.h"

enum { EXACT_PATH_LIMIT = 150000, PATH_LIMIT = 260000, PATH_SAMPLES = 12000 };

#define NO_NODE UINT32_MAX

/* An open call. Frame 0 stands for the root of every stack. */
struct path_frame {
	uint32_t caller; /* a frame; the next one, if this is unused */
	uint32_t function;
	uint32_t node;   /* in the tree, or NO_NODE */
	uint32_t tag;    /* for the user's own purpose */
	uint64_t hidden; /* the time of its callees that have no node */
	bool is_single;  /* set by the user. XRay's profiles begin a path once and end it often. */
};

struct call_edge {
	uint32_t caller, callee;
	uint64_t calls;
	uint64_t time; /* of the calls that lie in no other call of the callee */
};

struct call_paths {
	struct tree tree;
	VEC(struct path_frame) frames;
	uint32_t unused_frames;
	uint64_t sample_period, unsampled; /* in ns */
	bool is_sampled;                   /* some calls had no node */
	VEC(struct call_edge) edges;
	struct map edge_of; /* caller and callee to index + 1 */
	size_t queued;
	struct call_edge queue[128]; /* yet to be added */
};

/* `traced` is about the time that all calls will take. */
void call_paths_init(struct call_paths *paths, uint32_t max_depth, uint64_t traced);
/* Finishes the tree, and completes `edges`. */
void call_paths_finish(struct call_paths *paths);
void call_paths_free(struct call_paths *paths);

/* The slow halves of the two functions below. */
uint32_t call_paths_find(struct call_paths *paths, uint32_t parent, uint32_t function);
void call_paths_end_unusual(struct call_paths *paths, const struct call *call);

/* Returns the frame of the new call. */
static ALWAYS_INLINE uint32_t call_paths_begin(struct call_paths *paths, uint32_t caller,
					       uint32_t function)
{
	uint32_t node = paths->frames.items[caller].node, number = paths->unused_frames;
	if (!(node & TREE_NODE_CUT)) {
		const struct tree_node *nodes = paths->tree.nodes.items;
		uint32_t recent = nodes[node].recent_child;
		node = nodes[recent].function == function ? recent
							  : call_paths_find(paths, node, function);
	}
	if (unlikely(!number)) {
		number = (uint32_t)paths->frames.count;
		vec_push(&paths->frames, (struct path_frame){ 0 });
	}
	struct path_frame *frame = &paths->frames.items[number];
	paths->unused_frames = frame->caller;
	*frame = (struct path_frame){ caller, function, node, 0, 0, false };
	return number;
}

/* `call->node` is the frame. */
static ALWAYS_INLINE void call_paths_end(struct call_paths *paths, const struct call *call)
{
	struct path_frame *frame = &paths->frames.items[call->node];
	if (frame->node & TREE_NODE_CUT || frame->hidden) {
		call_paths_end_unusual(paths, call);
	} else {
		struct tree_node *node = &paths->tree.nodes.items[frame->node];
		node->self += call->self;
		node->calls += !(call->flags & CALL_INHERITED);
	}
	if (likely(frame->is_single)) {
		frame->caller = paths->unused_frames;
		paths->unused_frames = call->node;
	}
}
