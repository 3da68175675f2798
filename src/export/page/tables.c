/* The page's tables and flame graph. viewer/data/data.js gives the meaning of each array's
 * elements. */
#include <xxhash.h>

#include "base/escape.h"
#include "base/shorten.h"
#include "export/page/page.h"

enum {
	FLAME_NODE_LIMIT = 150000,
	EDGE_LIMIT = 200000,
	NAMES_SIZE_LIMIT = 12 << 20, /* past which the longest names are shortened */
	LEAST_NAME_WIDTH = 120,
	BIN_BITS = 3, /* the page merges 2^BIN_BITS buckets into one bin */
	BIN_COUNT = 64 * HISTOGRAM_STEPS >> BIN_BITS,
};

/* Writes each bin that has calls as its distance from the previous one and its count. The numbers
 * go in a string, so that the browser parses only the histograms that it shows. */
static void write_histogram(struct json *json, const char *key, struct histogram *histogram)
{
	uint64_t bins[BIN_COUNT] = { 0 };
	struct histogram_bin next;
	for (uint32_t position = 0; histogram_next(histogram, &position, &next);)
		bins[histogram_bucket(next.value) >> BIN_BITS] += next.count;
	char text[BIN_COUNT * 2 * (NUMBER_SIZE_LIMIT + 1) + 1], *to = text;
	for (size_t bin = 0, previous = 0; bin < BIN_COUNT; bin++) {
		if (!bins[bin])
			continue;
		to = put_number(put_literal(to, ","), bin - previous);
		to = put_number(put_literal(to, ","), bins[bin]);
		previous = bin;
	}
	*to = '\0';
	json_string(json, key, text + (to > text)); /* without the first comma */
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
struct path_table {
	struct map by_hash;
	VEC(const char *) paths;
};

static uint64_t place_number(struct path_table *places, const char *path)
{
	uint64_t number = map_intern(&places->by_hash, XXH3_64bits(path, strlen(path)));
	if (number > places->paths.count)
		vec_push(&places->paths, path);
	return number - 1;
}

static void write_functions(struct json *json, const struct catalog *catalog)
{
	struct path_table places = { 0 };
	size_t width = name_width(catalog);
	json_array(json, "functions");
	vec_each (function, &catalog->functions) {
		char *name = escape_plain(function->name, "");
		if (strlen(name) > width)
			shorten_name(name, width);
		json_array(json, NULL);
		json_string(json, NULL, name);
		json_uint(json, NULL, place_number(&places, function->file));
		json_uint(json, NULL, function->line);
		json_uint(json, NULL, place_number(&places, function->object));
		json_bool(json, NULL, function->partial);
		json_uint(json, NULL,
			  catalog_resolution(catalog,
					     (uint32_t)(function - catalog->functions.items)));
		json_end(json);
		free(name);
	}
	json_end(json);
	json_array(json, "places");
	vec_each (path, &places.paths)
		json_string(json, NULL, *path);
	json_end(json);
	vec_free(&places.paths);
	map_free(&places.by_hash);
}

void page_write_profile(struct json *json, struct profile *profile)
{
	profile_flush(profile);
	json_array(json, "histograms");
	vec_each (tally, &profile->tallies)
		write_histogram(json, NULL, &tally->durations);
	json_end(json);
	profile_finish(profile);
	json_array(json, "measures");
	vec_each (row, &profile->rows) {
		uint64_t fields[1 + MEASURE_COUNT] = { row->function };
		memcpy(fields + 1, row->measures, sizeof row->measures);
		json_uint_array(json, NULL, fields, COUNT_OF(fields));
	}
	json_end(json);
	json_array(json, "in_progress");
	vec_each (row, &profile->rows)
		if (row->in_progress)
			json_uint_array(json, NULL, (uint64_t[]){ row->function, row->in_progress },
					2);
	json_end(json);
}

static void write_legend(struct json *json, struct legend *legend)
{
	static const char *const kinds[] = { [MARK_CUSTOM] = "custom event",
					     [MARK_TYPED] = "typed event",
					     [MARK_INSTANT] = "mark",
					     [MARK_SPAN_END] = "span" };
	json_array(json, "legend");
	vec_each (entry, &legend->entries) {
		uint64_t measures[MEASURE_COUNT] = {
			[MEASURE_CALLS] = entry->durations.count, [MEASURE_TOTAL] = entry->total
		};
		profile_measure_durations(&entry->durations, measures);
		json_object(json, NULL);
		json_string(json, "name", entry->text);
		json_string(json, "kind", kinds[entry->kind]);
		json_uint_array(json, "measures", measures, MEASURE_COUNT);
		write_histogram(json, "histogram", &entry->durations);
		json_end(json);
	}
	json_end(json);
}

struct flame_writer {
	struct json *json;
	uint64_t least;
};

static bool write_flame_node(void *context, const struct tree_node *node)
{
	const struct flame_writer *writer = context;
	uint64_t fields[] = { node->function, node->depth, node->calls,
			      node->total,    node->self,  node->has_cut_calls };
	if (node->total < writer->least)
		return false;
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		json_uint(writer->json, NULL, fields[i]);
	return true;
}

/* The least total that a path needs to be in the page, so that FLAME_NODE_LIMIT holds. */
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

static int compare_edges(const void *left, const void *right)
{
	const struct call_edge *a = left, *b = right;
	return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(b->calls, a->calls);
}

static void write_edges(struct json *json, struct call_paths *paths)
{
	vec_sort(&paths->edges, compare_edges);
	json_bool(json, "edges_cut", paths->edges.count > EDGE_LIMIT);
	json_array(json, "edges");
	for (size_t i = 0; i < MIN(paths->edges.count, EDGE_LIMIT); i++) {
		const struct call_edge *edge = &paths->edges.items[i];
		json_uint(json, NULL, edge->caller);
		json_uint(json, NULL, edge->callee);
		json_uint(json, NULL, edge->calls);
		json_uint(json, NULL, edge->time);
	}
	json_end(json);
}

static void write_flame(struct json *json, const struct call_paths *paths)
{
	const struct tree *tree = &paths->tree;
	struct flame_writer writer = { json, least_total(tree) };
	json_uint(json, "flame_period", paths->is_sampled ? paths->sample_period : 0);
	json_uint(json, "traced", tree->nodes.items[0].total);
	json_uint(json, "flame_least", writer.least);
	json_array(json, "flame");
	tree_walk(tree, write_flame_node, &writer);
	json_end(json);
}

void page_write_tables(struct json *json, struct overview *overview, const struct catalog *catalog)
{
	write_functions(json, catalog);
	write_legend(json, &overview->legend);
	write_flame(json, &overview->paths);
	write_edges(json, &overview->paths);
	call_paths_free(&overview->paths);
}
