/* The call graph behind `graph` and `graph-diff`. */
#pragma once

#include "compat/xray/tool/durations.h"
#include "compat/xray/tool/input.h"

/* By `enum statistic`; ends in NULL. */
extern const char *const graph_statistics[STATISTIC_LIMIT + 1];

struct graph_request {
	const char *path;
	bool keep_going, deduce;
	enum statistic edge_label, edge_color, vertex_label, vertex_color;
};

/* What was asked for. Colours are still the statistic's values. */
struct graph_values {
	double *labels, *colors;
};

/* A vertex is a function's place in the catalog plus 1; vertex 0 calls the roots. */
struct graph_edge {
	uint32_t from, to;
};

struct call_graph {
	VEC(struct graph_edge) edges; /* that have finished calls */
	VEC(bool) has_vertex;
	struct graph_values edge_values, vertex_values;
};

/* `load_failure` is the command's own words, which the file's name follows. Free `out` whatever
 * the result. */
bool call_graph_read(struct input *input, const struct graph_request *request,
		     const char *load_failure, struct call_graph *out, struct error *err);
void call_graph_free(struct call_graph *graph);
