/* The call trees that `stack` builds, one for each thread, and its two reports: the top ten stacks,
 * and lines for a flame graph. Threads can be merged into one tree first. */
#pragma once

#include "compat/xray/tool/input.h"
#include "compat/xray/tool/paths.h"

struct call_totals {
	uint64_t count, sum;
};

struct stack_node {
	struct call_totals calls[2]; /* those that made calls, and those that made none */
};

enum { CALLS_INNER, CALLS_LEAF };

/* The paths of length one are threads: their `function` is the thread's number. */
struct stack_tree {
	struct call_paths paths;
	VEC(struct stack_node) nodes; /* by path */
};

struct stack_style {
	bool per_thread, merge_threads, flame, counts;
};

void stack_tree_print(const struct stack_tree *tree, struct tool_input *input,
		      struct stack_style style);
