/* The call trees behind `stack`, and its two kinds of report. */
#pragma once

#include "compat/xray/tool/input.h"
#include "compat/xray/tool/paths.h"

struct tally_pair {
	uint64_t count, sum;
};

struct stack_node {
	struct tally_pair calls[2]; /* those that made calls, and those that made none */
};

enum { CALLS_INNER, CALLS_LEAF };

/* The paths of length one are threads: their `function` is the thread's number. */
struct stack_tree {
	struct paths paths;
	VEC(struct stack_node) nodes; /* like the paths */
};

struct stack_style {
	bool per_thread, merge_threads, flame, counts;
};

void stack_tree_print(const struct stack_tree *tree, struct input *input, struct stack_style style);
