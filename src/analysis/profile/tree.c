#include "analysis/profile/tree.h"

static uint32_t add_child(struct tree *tree, uint32_t parent, uint32_t function)
{
	uint32_t depth = tree->nodes.items[parent].depth + 1;
	if (depth > tree->max_depth)
		return parent | TREE_NODE_CUT;
	if (parent && tree->nodes.count > TREE_NODE_LIMIT) {
		tree->overflowed = true;
		return parent | TREE_NODE_CUT;
	}
	uint32_t child = (uint32_t)tree->nodes.count;
	vec_push(&tree->nodes,
		 (struct tree_node){ .function = function, .parent = parent, .depth = depth });
	map_put(&tree->children, map_pair(parent, function), child);
	return child;
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct tree *tree = (struct tree *)sink;
	(void)thread;
	if (parent & TREE_NODE_CUT)
		return parent;
	uint32_t child = tree->nodes.items[parent].recent_child;
	if (tree->nodes.items[child].function == function)
		return child;
	child = (uint32_t)map_get(&tree->children, map_pair(parent, function));
	if (!child)
		return add_child(tree, parent, function);
	return tree->nodes.items[parent].recent_child = child;
}

static void end_call(struct sink *sink, const struct call *call)
{
	struct tree_node *node = &((struct tree *)sink)->nodes.items[call->node & ~TREE_NODE_CUT];
	node->self += call->self;
	if (likely(!(call->node & TREE_NODE_CUT)))
		node->calls += !(call->flags & CALL_INHERITED);
	else
		node->has_cut_calls = true;
}

static struct sink *split(struct sink *sink)
{
	const struct tree *tree = (struct tree *)sink;
	struct tree *twin = xmalloc(sizeof *twin);
	tree_init(twin, tree->max_depth);
	tree_weigh(twin, tree->weight);
	return &twin->sink;
}

/* The twin's `total` is free to hold each node's number in the tree. */
static void merge(struct tree *tree, struct tree *twin)
{
	struct tree_node *nodes = twin->nodes.items;
	for (size_t i = 1; i < twin->nodes.count; i++) {
		uint32_t number = begin_call(&tree->sink, 0, (uint32_t)nodes[nodes[i].parent].total,
					     nodes[i].function);
		struct tree_node *sum = &tree->nodes.items[nodes[i].total = number];
		sum->calls += nodes[i].calls;
		sum->self += nodes[i].self;
		sum->has_cut_calls |= nodes[i].has_cut_calls;
		if (i < twin->states.count) {
			vec_extend(&tree->states, tree->nodes.count);
			state_times_merge(&tree->states.items[number], &twin->states.items[i]);
		}
	}
}

/* Which paths are cut at the limit depends on their order, so there the twins are of no use. */
static bool join(struct sink *sink, struct sink **twins, size_t count, bool wanted)
{
	struct tree *tree = (struct tree *)sink;
	size_t nodes = tree->nodes.count;
	for (size_t i = 0; i < count; i++)
		nodes += ((struct tree *)twins[i])->nodes.count;
	wanted = wanted && nodes <= TREE_NODE_LIMIT;
	for (size_t i = 0; i < count; i++) {
		if (wanted)
			merge(tree, (struct tree *)twins[i]);
		tree_free((struct tree *)twins[i]);
		free(twins[i]);
	}
	return wanted;
}

void tree_init(struct tree *tree, uint32_t max_depth)
{
	*tree = (struct tree){
		.sink = { .begin = begin_call, .end = end_call, .split = split, .join = join },
		.max_depth = max_depth
	};
	vec_push(&tree->nodes, (struct tree_node){ .function = UINT32_MAX });
}

static void add_spent(struct sink *sink, const struct spent_time *spent)
{
	struct tree *tree = (struct tree *)sink;
	vec_extend(&tree->states, tree->nodes.count);
	state_times_add(&tree->states.items[spent->node & ~TREE_NODE_CUT], &spent->stretch);
}

void tree_weigh(struct tree *tree, enum tree_weight weight)
{
	tree->weight = weight;
	tree->sink.spent = weight == WEIGHT_TIME ? NULL : add_spent;
}

void tree_apply_weight(struct tree *tree)
{
	enum tree_weight weight = tree->weight;
	if (weight == WEIGHT_TIME || tree->is_weighed)
		return;
	tree->is_weighed = true;
	vec_extend(&tree->states, tree->nodes.count);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		uint64_t *self = &tree->nodes.items[i].self;
		struct state_times times = state_times_of(tree->states.items[i], *self);
		*self = weight == WEIGHT_CPU ? times.ns[STATE_RUNNING] : 0;
		*self += weight == WEIGHT_WAIT || weight == WEIGHT_BLOCKED ? times.ns[STATE_BLOCKED]
									   : 0;
		*self += weight == WEIGHT_WAIT || weight == WEIGHT_PREEMPTED
				 ? times.ns[STATE_PREEMPTED]
				 : 0;
	}
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct tree_node *nodes = context;
	const struct tree_node *a = &nodes[*(const uint32_t *)left],
			       *b = &nodes[*(const uint32_t *)right];
	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	return a->total != b->total ? COMPARE(b->total, a->total)
				    : COMPARE(a->function, b->function);
}

static void fold_into_parent(struct tree_node *node, struct tree_node *parent)
{
	parent->has_cut_calls |= node->calls || node->self;
	parent->self += node->self;
	node->self = node->calls = 0;
	node->is_estimated = true;
}

/* An estimate can move all that a node had to other nodes. */
static bool is_vacant(const struct tree_node *node)
{
	return node->is_estimated && !node->calls && !node->total;
}

void tree_finish(struct tree *tree)
{
	struct tree_node *nodes = tree->nodes.items;
	uint32_t count = (uint32_t)tree->nodes.count;
	tree_apply_weight(tree);
	map_free(&tree->children);
	tree->order = xcalloc(count, sizeof *tree->order);
	tree->first_child = xcalloc(count + 1, sizeof *tree->first_child);
	for (uint32_t i = count - 1; i > 0; i--) {
		if (nodes[i].depth > tree->max_depth)
			fold_into_parent(&nodes[i], &nodes[nodes[i].parent]);
		nodes[i].total += nodes[i].self;
		nodes[nodes[i].parent].total += nodes[i].total;
		tree->order[i - 1] = i;
		tree->first_child[nodes[i].parent + 1]++;
	}
	for (uint32_t i = 0; i < count; i++)
		tree->first_child[i + 1] += tree->first_child[i];
	qsort_r(tree->order, count - 1, sizeof *tree->order, compare_siblings, nodes);
}

void tree_walk(const struct tree *tree, bool (*visit)(void *context, const struct tree_node *node),
	       void *context)
{
	VEC(uint32_t) pending = { 0 };
	vec_push(&pending, 0);
	while (pending.count) {
		uint32_t node = pending.items[--pending.count];
		if (node && (is_vacant(&tree->nodes.items[node]) ||
			     !visit(context, &tree->nodes.items[node])))
			continue;
		for (uint32_t i = tree->first_child[node + 1]; i > tree->first_child[node]; i--)
			vec_push(&pending, tree->order[i - 1]);
	}
	vec_free(&pending);
}

void tree_free(struct tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->states);
	map_free(&tree->children);
	free(tree->order);
	free(tree->first_child);
}
