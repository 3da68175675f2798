/* The call tree of xray-profiling. Each node stands for one path of calls in one thread, and adds
 * up the count and time of the calls along it. Safe in a signal handler. */
#pragma once

#include "compat/xray/runtime/modes/stream.h"

/* All zeros is an empty tree. */
struct call_tree {
	struct call_node *nodes; /* the first is the parent of the roots */
	uint32_t count, capacity;
	struct call_stack stack; /* by function id */
};

void call_tree_add(struct call_tree *tree, const struct mode_event *event);
/* Writes the profile's records for as many paths as fit, and returns their size. With no `out` it
 * only measures. Sets `cut` if some did not fit. */
size_t call_tree_print(const struct call_tree *tree, size_t capacity, uint8_t *out, bool *cut);
void call_tree_destroy(struct call_tree *tree);
