/* The page's tables and flame graph. */
#include <inttypes.h>
#include <xxhash.h>

#include "base/escape.h"
#include "base/shorten.h"
#include "export/page.h"

enum {
	FLAME_NODE_LIMIT = 150000,
	NAMES_SIZE_LIMIT = 12 << 20, /* past which the longest names are shortened */
	LEAST_NAME_WIDTH = 120,
	BIN_BITS = 3, /* of a histogram's bucket that the page does not tell apart */
	BIN_COUNT = 64 * HISTOGRAM_STEPS >> BIN_BITS,
};

/* Pairs of a bin's distance from the one before and its count. They go in a string, so that the
 * browser parses only those that it shows. */
static void write_histogram(FILE *out, struct histogram *histogram)
{
	uint64_t bins[BIN_COUNT] = { 0 };
	struct histogram_bin next;
	for (uint32_t position = 0; histogram_next(histogram, &position, &next);)
		bins[histogram_bucket(next.value) >> BIN_BITS] += next.count;
	const char *separator = "";
	putc('"', out);
	for (size_t bin = 0, previous = 0; bin < BIN_COUNT; bin++) {
		if (!bins[bin])
			continue;
		fprintf(out, "%s%zu,%" PRIu64, separator, bin - previous, bins[bin]);
		separator = ",";
		previous = bin;
	}
	putc('"', out);
}

/* The width at which all names together fit their limit. */
static size_t name_width(const struct catalog *catalog)
{
	for (size_t width = 1 << 16;; width = width * 3 / 4) {
		size_t size = 0;
		vec_each (function, &catalog->functions)
			size += strnlen(function->name, width);
		if (size <= NAMES_SIZE_LIMIT || width <= LEAST_NAME_WIDTH)
			return width;
	}
}

/* Many functions share a file or an object, so each path is written once. */
struct places {
	struct map by_hash;
	VEC(const char *) paths;
};

static uint64_t place_number(struct places *places, const char *path)
{
	uint64_t hash = XXH3_64bits(path, strlen(path));
	if (!map_get(&places->by_hash, hash)) {
		vec_push(&places->paths, path);
		map_put(&places->by_hash, hash, places->paths.count);
	}
	return map_get(&places->by_hash, hash) - 1;
}

static void write_functions(FILE *out, const struct catalog *catalog)
{
	struct places places = { 0 };
	size_t width = name_width(catalog);
	fputs("\"functions\":[", out);
	vec_each (function, &catalog->functions) {
		char *name = escape_plain(function->name, "");
		if (strlen(name) > width)
			shorten_name(name, width);
		fputs(function == catalog->functions.items ? "[" : ",[", out);
		escape_json(out, name);
		fprintf(out, ",%" PRIu64 ",%u", place_number(&places, function->file),
			function->line);
		fprintf(out, ",%" PRIu64 "]", place_number(&places, function->object));
		free(name);
	}
	fputs("],\"places\":[", out);
	vec_each (path, &places.paths) {
		fputs(path == places.paths.items ? "" : ",", out);
		page_write_text(out, *path);
	}
	putc(']', out);
	vec_free(&places.paths);
	map_free(&places.by_hash);
}

static void write_profile(FILE *out, struct profile *profile)
{
	fputs(",\"histograms\":[", out);
	vec_each (tally, &profile->tallies) {
		fputs(tally == profile->tallies.items ? "" : ",", out);
		write_histogram(out, &tally->durations);
	}
	profile_finish(profile);
	fputs("],\"measures\":[", out);
	vec_each (row, &profile->rows) {
		fprintf(out, "%s[%u", row == profile->rows.items ? "" : ",", row->function);
		for (size_t i = 0; i < MEASURE_COUNT; i++)
			fprintf(out, ",%" PRIu64, row->measures[i]);
		putc(']', out);
	}
	putc(']', out);
}

static void write_legend(FILE *out, struct legend *legend)
{
	static const char *const kinds[] = { [MARK_CUSTOM] = "custom event",
					     [MARK_TYPED] = "typed event",
					     [MARK_INSTANT] = "mark",
					     [MARK_SPAN_END] = "span" };
	fputs(",\"legend\":[", out);
	vec_each (entry, &legend->entries) {
		struct histogram *durations = &entry->durations;
		fputs(entry == legend->entries.items ? "{\"name\":" : ",{\"name\":", out);
		escape_json(out, entry->text);
		fprintf(out,
			",\"kind\":\"%s\",\"measures\":[%" PRIu64 ",%" PRIu64 ",0,0,%" PRIu64
			",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "],\"histogram\":",
			kinds[entry->kind], durations->count, entry->total, durations->min,
			histogram_percentile(durations, 50), histogram_percentile(durations, 90),
			histogram_percentile(durations, 99), durations->max);
		write_histogram(out, durations);
		putc('}', out);
	}
	putc(']', out);
}

struct flame_writing {
	FILE *out;
	uint64_t least;
	const char *separator;
};

static bool write_flame_node(void *context, const struct tree_node *node)
{
	struct flame_writing *writing = context;
	if (node->total < writing->least)
		return false;
	fprintf(writing->out, "%s%u,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d", writing->separator,
		node->function, node->depth, node->calls, node->total, node->self,
		node->has_cut_calls);
	writing->separator = ",";
	return true;
}

/* The total below which paths must go for the others to be few enough. */
static uint64_t least_total(const struct tree *tree)
{
	for (uint64_t least = 0;; least += least / 2 + 1) {
		size_t count = 0;
		vec_each (node, &tree->nodes)
			count += node->total >= least;
		if (count <= FLAME_NODE_LIMIT || least > UINT64_MAX / 2)
			return least;
	}
}

static void write_flame(FILE *out, struct tree *tree)
{
	tree_finish(tree);
	struct flame_writing writing = { out, least_total(tree), "" };
	fprintf(out, ",\"flame_overflowed\":%s", tree->overflowed ? "true" : "false");
	fprintf(out, ",\"traced\":%" PRIu64 ",\"flame_least\":%" PRIu64 ",\"flame\":[",
		tree->nodes.items[0].total, writing.least);
	tree_walk(tree, write_flame_node, &writing);
	putc(']', out);
}

void page_write_sums(FILE *out, struct overview *overview, const struct catalog *catalog)
{
	write_functions(out, catalog);
	write_profile(out, &overview->profile);
	write_legend(out, &overview->legend);
	write_flame(out, &overview->tree);
}
