/* Reads a command's traces into a call tree. */
#pragma once

#include "analysis/profile/tree.h"
#include "cli/input.h"

/* The caller frees both, whatever the result. */
static inline bool tree_read(const struct args *args, uint32_t max_depth, struct input *input,
			     struct tree *tree, struct error *err)
{
	tree_init(tree, max_depth);
	if (!input_read(args, &tree->sink, input, err))
		return false;
	if (tree->overflowed)
		say("warning: the calls take more than %d different paths; the time of later ones "
		    "is "
		    "shown in their callers (--max-depth avoids this)",
		    TREE_NODE_LIMIT);
	tree_finish(tree);
	return true;
}
