/* `fluoro tree`: prints the call tree, indented, without the branches that take little time. */
#include "analysis/profile/callers.h"
#include "cli/input.h"

enum { FLAG_CALLERS, FLAG_MAX_DEPTH, FLAG_BY_SITE, FLAG_MIN_SHARE, FLAG_MEASURED, FLAG_WEIGHT };
enum { DEFAULT_MAX_DEPTH = 64, INDENT = 2, TIME_WIDTH = 7, NARROWEST_NAME = 16 };
#define TERMINAL_MIN_SHARE 0.5

static const flag_table flags = {
	[FLAG_CALLERS] = { "callers", 0, "NAME",
			   "Show this function at the top, and its callers below it" },
	[FLAG_MAX_DEPTH] = { "max-depth", 'd', "N",
			     "Sum deeper calls into their callers; 0 for no limit (default: 64)" },
	[FLAG_BY_SITE] = { "by-site", 0, NULL,
			   "Split calls by source line, with inlined functions (needs record "
			   "--call-sites)" },
	[FLAG_MIN_SHARE] = { "min-share", 0, "PERCENT",
			     "Hide what takes less of the time (default: 0.5% on a terminal)" },
	[FLAG_MEASURED] = { "measured", 0, NULL,
			    "Make no estimates for functions that --overhead dropped" },
	[FLAG_WEIGHT] = { "weight", 'w', TREE_WEIGHTS,
			  "Count only that time; wait is blocked or preempted (default: time)" },
	INPUT_FLAGS,
};

struct tree_printing {
	const struct catalog *catalog;
	uint64_t whole, least;
	int calls_width, time_width;
	size_t width, hidden;
	bool cut, estimated;
	bool of_callers; /* there is then no self time */
};

static struct unit_text marked(struct unit_text figure, bool is_estimate)
{
	struct unit_text out;
	snprintf(out.text, sizeof out.text, "%s%.*s", is_estimate ? "~" : "",
		 (int)sizeof out.text - 2, figure.text);
	return out;
}

static struct unit_text calls_of(const struct tree_node *node)
{
	return marked(units_count(node->calls), node->is_estimated);
}

static bool print_node(void *context, const struct tree_node *node)
{
	struct tree_printing *printing = context;
	if (node->total < printing->least) {
		printing->hidden++;
		return false;
	}
	size_t used = (size_t)printf("%*s  %5.1f%%  ", printing->time_width,
				     marked(units_time(node->total), node->is_estimated).text,
				     percent_of(node->total, printing->whole));
	if (!printing->of_callers)
		used += (size_t)printf(
			"%*s  ", printing->time_width,
			marked(units_time(node->self), node->has_estimated_self).text);
	used += (size_t)printf("%*s  ", printing->calls_width, calls_of(node).text);
	size_t room = MAX(printing->width, used + NARROWEST_NAME) - used;
	size_t indent = MIN((size_t)(node->depth - 1) * INDENT,
			    MIN(room - NARROWEST_NAME, (size_t)DEFAULT_MAX_DEPTH * INDENT));
	printf("%*s", (int)indent, "");
	if (indent < (size_t)(node->depth - 1) * INDENT)
		indent += (size_t)printf("[%u] ", node->depth);
	terminal_print_name(catalog_name(printing->catalog, node->function), room - indent);
	puts(node->has_cut_calls ? " ..." : "");
	printing->cut |= node->has_cut_calls;
	return true;
}

static void print_tree(const struct tree *tree, const struct catalog *catalog, double min_share,
		       bool of_callers)
{
	struct tree_printing printing = { .catalog = catalog,
					  .of_callers = of_callers,
					  .whole = tree->nodes.items[0].total,
					  .calls_width = (int)strlen("Calls"),
					  .width = terminal_width() - strlen(" ...") };
	printing.least = share_of(printing.whole, min_share);
	vec_each (node, &tree->nodes) {
		printing.calls_width = MAX(printing.calls_width, (int)strlen(calls_of(node).text));
		printing.estimated |= node->has_estimated_self;
	}
	printing.time_width = TIME_WIDTH + printing.estimated;
	if (of_callers)
		print_heading("%*s  %6s  %*s  Function, and its callers", printing.time_width,
			      "Total", "Share", printing.calls_width, "Calls");
	else
		print_heading("%*s  %6s  %*s  %*s  Function", printing.time_width, "Total", "Share",
			      printing.time_width, "Self", printing.calls_width, "Calls");
	tree_walk(tree, print_node, &printing);
	if (printing.hidden)
		printf("\n%s branches under %g%% are hidden; --min-share 0 shows all.\n",
		       units_count(printing.hidden).text, min_share);
	if (printing.cut && of_callers)
		puts("\n'...' marks a function with further callers; a larger --max-depth shows "
		     "them.");
	else if (printing.cut)
		puts("\n'...' marks self time that includes deeper calls; --max-depth 0 shows "
		     "them.");
	if (printing.estimated)
		puts("\n'~' marks an estimate, from the moments in which the overhead budget had "
		     "dropped\nnothing; --measured shows only what was recorded.");
}

static bool run(struct args *args, struct error *err)
{
	uint32_t max_depth = DEFAULT_MAX_DEPTH;
	double min_share = terminal_width() == SIZE_MAX ? 0 : TERMINAL_MIN_SHARE;
	if (!args_count(args, FLAG_MAX_DEPTH, &max_depth, err) ||
	    !args_share(args, FLAG_MIN_SHARE, &min_share, err))
		return false;
	struct reader reader = { .catalog.by_site = args->values[FLAG_BY_SITE] };
	struct tree tree;
	const char *callee = args->values[FLAG_CALLERS];
	tree_init(&tree, callee ? UINT32_MAX : max_depth);
	tree_weigh(&tree, args_choice(args, FLAG_WEIGHT));
	bool read = input_read_tree(args, &tree, !args->values[FLAG_MEASURED], &reader, err);
	if (read && callee) {
		struct tree callers;
		read = callers_of(&tree, &reader.catalog, callee, max_depth, &callers, err);
		tree_free(&tree);
		tree = callers;
	}
	if (read)
		print_tree(&tree, &reader.catalog, min_share, callee);
	tree_free(&tree);
	reader_free(&reader);
	return read;
}

const struct command tree_command = {
	.name = "tree",
	.operands = "[TRACE...]",
	.summary = "Show who calls whom, and where the time goes",
	.example = "fluoro tree --max-depth 4 --min-share 2%",
	.flags = flags,
	.run = run,
};
