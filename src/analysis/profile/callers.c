#include "analysis/profile/callers.h"

#include "base/names.h"

/* A path is followed for each of the root's nodes, which is quadratic in a deep recursion. */
enum { CALLER_DEPTH_LIMIT = 1024 };

/* Fills in each function's fit, and returns the best. */
static enum name_fit fit_all(const struct catalog *catalog, const char *name, byte_vec *fits)
{
	enum name_fit best = FIT_NONE;
	vec_each (function, &catalog->functions) {
		enum name_fit fit = name_fit(name, function->name);
		vec_push(fits, (uint8_t)fit);
		best = MAX(best, fit);
	}
	return best;
}

static bool refuse(const struct catalog *catalog, const char *name, struct error *err)
{
	struct suggestions nearest = { 0 };
	vec_each (function, &catalog->functions)
		suggestions_consider_function(&nearest, name, function->name);
	char *text =
		suggestions_append(&nearest, xasprintf("no function that ran matches '%s'", name));
	error_set(err, ERROR_CORRUPT, "%s", text);
	free(text);
	suggestions_free(&nearest);
	return false;
}

static void add_path(struct tree *out, const struct tree_node *nodes, uint32_t first, uint64_t time)
{
	uint32_t number = 0;
	for (uint32_t at = first; at && !(number & TREE_NODE_CUT); at = nodes[at].parent) {
		number = out->sink.begin(&out->sink, 0, number, nodes[at].function);
		struct tree_node *node = &out->nodes.items[number & ~TREE_NODE_CUT];
		node->has_cut_calls |= number & TREE_NODE_CUT;
		node->calls += number & TREE_NODE_CUT ? 0 : nodes[first].calls;
		node->is_estimated = node->has_estimated_self |= nodes[first].is_estimated;
	}
	out->nodes.items[number & ~TREE_NODE_CUT].self += time;
}

bool callers_of(const struct tree *tree, const struct catalog *catalog, const char *name,
		uint32_t max_depth, struct tree *out, struct error *err)
{
	const struct tree_node *nodes = tree->nodes.items;
	byte_vec fits = { 0 };
	enum name_fit best = fit_all(catalog, name, &fits);
	/* Under recursion, time goes to the innermost call, and so counts once. */
	uint64_t *below = xcalloc(tree->nodes.count, sizeof *below);
	tree_init(out, MIN(max_depth, CALLER_DEPTH_LIMIT));
	for (uint32_t i = (uint32_t)tree->nodes.count - 1; best && i; i--) {
		bool is_root = fits.items[nodes[i].function] == best;
		if (is_root && (nodes[i].calls || nodes[i].total))
			add_path(out, nodes, i, nodes[i].total - below[i]);
		below[nodes[i].parent] += is_root ? nodes[i].total : below[i];
	}
	tree_finish(out);
	free(below);
	vec_free(&fits);
	return out->nodes.count > 1 || refuse(catalog, name, err);
}
