#include "compat/xray/runtime/modes/call_tree.h"

enum { NODE_LIMIT = 1 << 24, ID_SIZE = 4, TOTALS_SIZE = 16 };

/* Links are indices, and 0 is none. A node is open at most once, as it stands for a whole path. */
struct call_node {
	uint64_t calls, ticks, entered;
	int32_t id;
	uint32_t depth, parent, newest_child, older_sibling;
};

void call_tree_destroy(struct call_tree *tree)
{
	sys_unmap(tree->nodes, tree->capacity * sizeof *tree->nodes);
	call_stack_destroy(&tree->stack);
}

static bool grow(struct call_tree *tree)
{
	struct call_node *nodes = tree->capacity < NODE_LIMIT
					  ? sys_grow(tree->nodes, &tree->capacity, sizeof *nodes)
					  : NULL;
	if (!nodes)
		return false;
	tree->nodes = nodes;
	tree->count = MAX(tree->count, 1);
	return true;
}

/* Finds or adds a callee of the innermost open call. Returns 0 if there is no memory. */
static uint32_t callee(struct call_tree *tree, int32_t id)
{
	uint32_t open = tree->stack.count ? tree->stack.calls[tree->stack.count - 1].node : 0;
	uint32_t index = tree->nodes ? tree->nodes[open].newest_child : 0;
	while (index && tree->nodes[index].id != id)
		index = tree->nodes[index].older_sibling;
	if (index || ((!tree->nodes || tree->count == tree->capacity) && !grow(tree)))
		return index;
	struct call_node *parent = &tree->nodes[open];
	tree->nodes[tree->count] = (struct call_node){ .id = id,
						       .depth = parent->depth + 1,
						       .parent = open,
						       .older_sibling = parent->newest_child };
	return parent->newest_child = tree->count++;
}

void call_tree_add(struct call_tree *tree, const struct mode_event *event)
{
	struct call_stack *stack = &tree->stack;
	uint32_t key = (uint32_t)event->id, depth = stack->count;
	if (event->type != EXIT && event->type != TAIL) {
		uint32_t index = stack->untracked ? 0 : callee(tree, event->id);
		if (call_stack_push(stack, (struct tracked_call){ key, index }, index))
			tree->nodes[index].entered = event->ticks;
	} else if (stack->untracked) {
		stack->untracked--;
	} else if (call_stack_pop(stack, key)) {
		for (uint32_t i = stack->count; i < depth; i++) {
			struct call_node *node = &tree->nodes[stack->calls[i].node];
			node->calls++;
			node->ticks += event->ticks - node->entered;
		}
	}
}

static uint32_t next_in_preorder(const struct call_node *nodes, uint32_t index)
{
	if (nodes[index].newest_child)
		return nodes[index].newest_child;
	while (index && !nodes[index].older_sibling)
		index = nodes[index].parent;
	return nodes[index].older_sibling;
}

static void print_path(const struct call_node *nodes, const struct call_node *node, uint8_t *out)
{
	for (const struct call_node *step = node; step != nodes; step = &nodes[step->parent]) {
		store_le32(out, (uint32_t)step->id);
		out += ID_SIZE;
	}
	store_le32(out, 0);
	store_le64(out + ID_SIZE, node->calls);
	store_le64(out + ID_SIZE + 8, node->ticks);
}

size_t call_tree_print(const struct call_tree *tree, size_t capacity, uint8_t *out, bool *cut)
{
	size_t size = 0;
	for (uint32_t index = 0; tree->nodes && (index = next_in_preorder(tree->nodes, index));) {
		const struct call_node *node = &tree->nodes[index];
		size_t record_size = ((size_t)node->depth + 1) * ID_SIZE + TOTALS_SIZE;
		if (record_size > capacity - size) {
			*cut = true;
			break;
		}
		if (out)
			print_path(tree->nodes, node, out + size);
		size += record_size;
	}
	return size;
}
