#include "compat/xray/tool/stack_tree.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"

enum { TOP_STACKS = 10, NAME_WIDTH = 60 };

#define SEVERAL UINT32_MAX

struct stack_links {
	uint32_t first_child, next_sibling;
	size_t line_size; /* of the path's names in flame output */
};

struct stack_view {
	const struct stack_tree *tree;
	struct tool_input *input;
	struct stack_links *links;
	/* For a merged tree: each path's only origin in `unmerged`, or SEVERAL. */
	const struct stack_tree *unmerged;
	uint32_t *origins;
};

static uint32_t parent_of(const struct stack_tree *tree, uint32_t path)
{
	return tree->paths.all.items[path].parent;
}

/* 1 for a thread, 2 for one of its roots, and 3 for any callee. */
static unsigned level_of(const struct stack_tree *tree, uint32_t path)
{
	uint32_t parent = parent_of(tree, path);
	return !parent ? 1 : !parent_of(tree, parent) ? 2 : 3;
}

static void link_first(struct stack_links *links, uint32_t parent, uint32_t child)
{
	links[child].next_sibling = links[parent].first_child;
	links[parent].first_child = child;
}

/* XRay visits a thread's roots oldest first, and callees newest first. */
static struct stack_links *link_children(const struct stack_tree *tree)
{
	uint32_t count = (uint32_t)tree->paths.all.count;
	struct stack_links *links = xcalloc(count, sizeof *links);
	for (uint32_t early = 1, late = count - 1; early < count; early++, late--) {
		if (level_of(tree, early) == 3)
			link_first(links, parent_of(tree, early), early);
		if (level_of(tree, late) == 2)
			link_first(links, parent_of(tree, late), late);
	}
	return links;
}

/* In pre-order, among the paths of `thread`; 0 after the last. */
static uint32_t next_path(const struct stack_view *view, uint32_t thread, uint32_t path)
{
	if (view->links[path].first_child)
		return view->links[path].first_child;
	while (path != thread && !view->links[path].next_sibling)
		path = parent_of(view->tree, path);
	return path == thread ? 0 : view->links[path].next_sibling;
}

struct stack_ranking {
	const char *title, *label;
	size_t count;
	struct ranked_stack {
		uint64_t value;
		uint32_t path;
	} best[TOP_STACKS + 1];
};

/* Among equals, the one that comes later goes first. */
static void rank(struct stack_ranking *ranking, uint32_t path, uint64_t value)
{
	size_t at = ranking->count;
	for (; at && ranking->best[at - 1].value <= value; at--)
		ranking->best[at] = ranking->best[at - 1];
	ranking->best[at] = (struct ranked_stack){ value, path };
	ranking->count = MIN(ranking->count + 1, TOP_STACKS);
}

static void print_frame(struct tool_input *input, size_t level, uint32_t function,
			const struct call_totals *totals)
{
	char *name = escape_plain(input_name(input, function), "");
	if (strlen(name) > NAME_WIDTH) {
		size_t kept = NAME_WIDTH - strlen("...");
		while ((name[kept] & 0xc0) == 0x80)
			kept--;
		memcpy(name + kept, "...", sizeof "...");
	}
	printf("#%-4zu %-*s %12" PRIu64 " %16" PRIu64 "\n", level, NAME_WIDTH, name, totals->count,
	       totals->sum);
	free(name);
}

static void print_stack(const struct stack_view *view, uint32_t leaf)
{
	const struct stack_tree *tree = view->tree;
	/* If only one thread has this path, XRay shows that thread's figures for its callers
	 * too. */
	if (view->origins && view->origins[leaf] != SEVERAL) {
		tree = view->unmerged;
		leaf = view->origins[leaf];
	}
	VEC(uint32_t) chain = { 0 };
	for (uint32_t path = leaf; parent_of(tree, path); path = parent_of(tree, path))
		vec_push(&chain, path);
	printf("%-5s %-*s %12s %16s\n", "lvl", NAME_WIDTH, "function", "count", "sum");
	for (size_t level = 0; level < chain.count; level++) {
		uint32_t path = chain.items[chain.count - 1 - level];
		print_frame(
			view->input, level, tree->paths.all.items[path].function,
			&tree->nodes.items[path].calls[path == leaf ? CALLS_LEAF : CALLS_INNER]);
	}
	putchar('\n');
	vec_free(&chain);
}

static void print_top_stacks(const struct stack_view *view, const uint32_t *threads, size_t count)
{
	struct stack_ranking rankings[] = { { .title = "sum", .label = "Sum" },
					    { .title = "count", .label = "Count" } };
	size_t stacks = 0;
	for (const uint32_t *thread = threads; thread < threads + count; thread++) {
		for (uint32_t path = *thread; (path = next_path(view, *thread, path));) {
			const struct call_totals *leaf =
				&view->tree->nodes.items[path].calls[CALLS_LEAF];
			if (!leaf->count)
				continue;
			stacks++;
			rank(&rankings[0], path, leaf->sum);
			rank(&rankings[1], path, leaf->count);
		}
	}
	printf("\nUnique Stacks: %zu\n", stacks);
	for (const struct stack_ranking *ranking = rankings; ranking < rankings + 2; ranking++) {
		printf("Top 10 Stacks by leaf %s:\n\n", ranking->title);
		for (size_t i = 0; i < ranking->count; i++) {
			printf("%s: %" PRIu64 "\n", ranking->label, ranking->best[i].value);
			print_stack(view, ranking->best[i].path);
		}
		putchar('\n');
	}
}

static const struct trace_thread *thread_of(const struct stack_view *view, uint32_t path)
{
	return &view->input->log->trace.threads.items[view->tree->paths.all.items[path].function];
}

static void print_flame(const struct stack_view *view, uint32_t thread, bool counts)
{
	const struct stack_tree *tree = view->tree;
	byte_vec line = { 0 };
	char prefix[32] = "";
	if (!view->origins)
		snprintf(prefix, sizeof prefix, "thread_%u;", thread_of(view, thread)->tid);
	for (uint32_t path = thread; (path = next_path(view, thread, path));) {
		const struct call_totals *calls = tree->nodes.items[path].calls;
		char *name = escape_plain(
			input_name(view->input, tree->paths.all.items[path].function), ";");
		line.count = view->links[parent_of(tree, path)].line_size;
		bytes_append(&line, name, strlen(name));
		vec_push(&line, ';');
		view->links[path].line_size = line.count;
		fputs(prefix, stdout);
		fwrite(line.items, 1, line.count, stdout);
		printf(" %" PRIu64 "\n",
		       counts ? calls[0].count + calls[1].count : calls[0].sum + calls[1].sum);
		free(name);
	}
	vec_free(&line);
}

static int compare_threads(const void *left, const void *right, void *view)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = COMPARE(thread_of(view, a)->tid, thread_of(view, b)->tid);
	return order ? order : COMPARE(a, b);
}

static void print_view(struct stack_view *view, struct stack_style style)
{
	VEC(uint32_t) threads = { 0 };
	for (uint32_t path = 1; path < view->tree->paths.all.count; path++)
		if (!parent_of(view->tree, path))
			vec_push(&threads, path);
	if (threads.count)
		qsort_r(threads.items, threads.count, sizeof(uint32_t), compare_threads, view);
	view->links = link_children(view->tree);
	if (!style.flame && !style.per_thread)
		print_top_stacks(view, threads.items, threads.count);
	vec_each (thread, &threads) {
		if (style.flame) {
			print_flame(view, *thread, style.counts);
		} else if (style.per_thread) {
			printf("Thread %u:\n", thread_of(view, *thread)->tid);
			print_top_stacks(view, thread, 1);
			putchar('\n');
		}
	}
	free(view->links);
	vec_free(&threads);
}

/* Returns the origins of the merged paths. */
static uint32_t *merge_threads(const struct stack_tree *tree, struct stack_tree *merged)
{
	size_t count = tree->paths.all.count;
	uint32_t *origins = xcalloc(count, sizeof *origins),
		 *places = xcalloc(count, sizeof *places);
	for (uint32_t path = 1; path < count; path++) {
		const struct call_path *source = &tree->paths.all.items[path];
		uint32_t place = places[path] = paths_child(&merged->paths, places[source->parent],
							    source->parent ? source->function : 0);
		origins[place] = origins[place] ? SEVERAL : path;
		vec_extend(&merged->nodes, (size_t)place + 1);
		for (size_t i = 0; i < 2; i++) {
			merged->nodes.items[place].calls[i].count +=
				tree->nodes.items[path].calls[i].count;
			merged->nodes.items[place].calls[i].sum +=
				tree->nodes.items[path].calls[i].sum;
		}
	}
	free(places);
	return origins;
}

void stack_tree_print(const struct stack_tree *tree, struct tool_input *input,
		      struct stack_style style)
{
	struct stack_view view = { .tree = tree, .input = input, .unmerged = tree };
	struct stack_tree merged = { 0 };
	paths_init(&merged.paths);
	if (style.merge_threads) {
		view.origins = merge_threads(tree, &merged);
		view.tree = &merged;
	}
	print_view(&view, style);
	free(view.origins);
	paths_free(&merged.paths);
	vec_free(&merged.nodes);
}
