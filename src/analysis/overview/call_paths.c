#include "analysis/overview/call_paths.h"

_Static_assert(NO_NODE &TREE_NODE_CUT, "one test finds both");

void call_paths_init(struct call_paths *paths, uint32_t max_depth, uint64_t traced)
{
	*paths = (struct call_paths){ .sample_period = traced / PATH_SAMPLES + 1 };
	tree_init(&paths->tree, max_depth);
	vec_push(&paths->frames, (struct path_frame){ 0 });
}

uint32_t call_paths_find(struct call_paths *paths, uint32_t parent, uint32_t function)
{
	struct tree *tree = &paths->tree;
	uint32_t child = (uint32_t)map_get(&tree->children, map_pair(parent, function));
	if (child)
		return tree->nodes.items[parent].recent_child = child;
	if (parent && tree->nodes.count >= EXACT_PATH_LIMIT)
		return NO_NODE;
	return tree->sink.begin(&tree->sink, 0, parent, function);
}

/* Gives nodes to an open call and to those of its callers that have none. */
static void add_path(struct call_paths *paths, uint32_t number)
{
	struct path_frame *frames = paths->frames.items;
	VEC(uint32_t) lacking = { 0 };
	for (; frames[number].node == NO_NODE; number = frames[number].caller)
		vec_push(&lacking, number);
	while (lacking.count) {
		struct path_frame *frame = &frames[lacking.items[--lacking.count]];
		frame->node = paths->tree.sink.begin(&paths->tree.sink, 0,
						     frames[frame->caller].node, frame->function);
	}
	vec_free(&lacking);
}

/* An edge and its place in the map are two cache misses. Taking many at a time lets those overlap.
 */
static void flush_edges(struct call_paths *paths)
{
	struct map *map = &paths->edge_of;
	uint64_t numbers[COUNT_OF(paths->queue)];
	for (size_t i = 0; i < paths->queued; i++) {
		const struct call_edge *more = &paths->queue[i];
		numbers[i] = map_intern(map, map_pair(more->caller, more->callee));
		if (unlikely(numbers[i] > paths->edges.count))
			vec_push(&paths->edges,
				 (struct call_edge){ more->caller, more->callee, 0, 0 });
		__builtin_prefetch(&paths->edges.items[numbers[i] - 1], 1);
	}
	for (size_t i = 0; i < paths->queued; i++) {
		paths->edges.items[numbers[i] - 1].calls += paths->queue[i].calls;
		paths->edges.items[numbers[i] - 1].time += paths->queue[i].time;
	}
	paths->queued = 0;
}

static ALWAYS_INLINE void add_to_edge(struct call_paths *paths, struct call_edge more)
{
	const struct map *map = &paths->edge_of;
	if (map->count)
		__builtin_prefetch(
			&map->entries[map_home(map, map_pair(more.caller, more.callee))]);
	paths->queue[paths->queued] = more;
	if (unlikely(++paths->queued == COUNT_OF(paths->queue)))
		flush_edges(paths);
}

void call_paths_end_unusual(struct call_paths *paths, const struct call *call)
{
	struct path_frame *frame = &paths->frames.items[call->node];
	struct path_frame *caller = &paths->frames.items[frame->caller];
	if (frame->node == NO_NODE && (paths->unsampled += call->self) >= paths->sample_period) {
		paths->unsampled %= paths->sample_period;
		if (paths->tree.nodes.count < PATH_LIMIT)
			add_path(paths, call->node);
	}
	if (frame->node & TREE_NODE_CUT)
		add_to_edge(paths, (struct call_edge){ caller->function, frame->function,
						       !(call->flags & CALL_INHERITED),
						       call->flags & CALL_OUTERMOST ? call->duration
										    : 0 });
	if (frame->node == NO_NODE) {
		paths->is_sampled = true;
		caller->hidden += frame->hidden + call->self;
	} else {
		struct call in_tree = *call;
		in_tree.node = frame->node;
		paths->tree.sink.end(&paths->tree.sink, &in_tree);
		paths->tree.nodes.items[frame->node & ~TREE_NODE_CUT].total += frame->hidden;
	}
	frame->hidden = 0;
}

struct edge_walk {
	struct call_paths *paths;
	VEC(uint32_t) path; /* the functions above the node */
	VEC(uint32_t) open; /* by function: how often it is in `path` */
};

static bool add_edge_of(void *context, const struct tree_node *node)
{
	struct edge_walk *walk = context;
	while (walk->path.count >= node->depth)
		walk->open.items[walk->path.items[--walk->path.count]]--;
	vec_extend(&walk->open, (size_t)node->function + 1);
	bool is_outermost = !walk->open.items[node->function]++;
	if (walk->path.count)
		add_to_edge(walk->paths,
			    (struct call_edge){ *vec_last(&walk->path), node->function, node->calls,
						is_outermost ? node->total : 0 });
	vec_push(&walk->path, node->function);
	return true;
}

void call_paths_finish(struct call_paths *paths)
{
	struct edge_walk walk = { .paths = paths };
	tree_finish(&paths->tree);
	tree_walk(&paths->tree, add_edge_of, &walk);
	flush_edges(paths);
	vec_free(&walk.path);
	vec_free(&walk.open);
	map_free(&paths->edge_of);
}

void call_paths_free(struct call_paths *paths)
{
	tree_free(&paths->tree);
	vec_free(&paths->frames);
	vec_free(&paths->edges);
	map_free(&paths->edge_of);
	*paths = (struct call_paths){ 0 };
}
