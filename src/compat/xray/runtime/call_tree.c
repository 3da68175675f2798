#include "compat/xray/runtime/call_tree.h"

#include "runtime/sys/sys.h"
#include "runtime/sys/text.h"

enum { FIRST_CAPACITY = 256, NODE_LIMIT = 1 << 24, ID_SIZE = 4, TOTALS_SIZE = 16 };

/* Links are indices, and 0 is none. A node is open at most once, as it stands for a whole path. */
struct call_node {
	uint64_t calls, ticks, entered;
	int32_t id;
	uint32_t depth, parent, newest_child, older_sibling;
};

void call_tree_destroy(struct call_tree *tree)
{
	sys_unmap(tree->nodes, tree->capacity * sizeof *tree->nodes);
}

static bool grow(struct call_tree *tree)
{
	uint32_t capacity = MAX(2 * tree->capacity, FIRST_CAPACITY);
	struct call_node *nodes =
		capacity <= NODE_LIMIT ? sys_allocate(capacity * sizeof *nodes) : NULL;
	if (!nodes)
		return false;
	if (tree->nodes)
		memcpy(nodes, tree->nodes, tree->count * sizeof *nodes);
	call_tree_destroy(tree);
	tree->nodes = nodes;
	tree->capacity = capacity;
	tree->count = MAX(tree->count, 1);
	return true;
}

/* Finds or adds a callee of the open call. Returns 0 if there is no memory. */
static uint32_t callee(struct call_tree *tree, int32_t id)
{
	uint32_t index = tree->nodes ? tree->nodes[tree->open].newest_child : 0;
	while (index && tree->nodes[index].id != id)
		index = tree->nodes[index].older_sibling;
	if (index || ((!tree->nodes || tree->count == tree->capacity) && !grow(tree)))
		return index;
	struct call_node *parent = &tree->nodes[tree->open];
	tree->nodes[tree->count] = (struct call_node){ .id = id,
						       .depth = parent->depth + 1,
						       .parent = tree->open,
						       .older_sibling = parent->newest_child };
	return parent->newest_child = tree->count++;
}

static void enter(struct call_tree *tree, const struct event *event)
{
	uint32_t index = tree->lost_open ? 0 : callee(tree, event->id);
	if (!index) {
		tree->lost_open++;
		return;
	}
	tree->nodes[index].entered = event->ticks;
	tree->open = index;
}

/* Also ends the calls inside, which an exception or a longjmp has left. */
static void leave(struct call_tree *tree, const struct event *event)
{
	if (tree->lost_open) {
		tree->lost_open--;
		return;
	}
	uint32_t index = tree->open;
	while (index && tree->nodes[index].id != event->id)
		index = tree->nodes[index].parent;
	while (index && tree->open != tree->nodes[index].parent) {
		struct call_node *node = &tree->nodes[tree->open];
		node->calls++;
		node->ticks += event->ticks - node->entered;
		tree->open = node->parent;
	}
}

void call_tree_add(struct call_tree *tree, const struct event *event)
{
	if (event->type == EXIT || event->type == TAIL)
		leave(tree, event);
	else
		enter(tree, event);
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
