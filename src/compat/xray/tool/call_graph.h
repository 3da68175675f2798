/* Builds the call graph for `graph` and `graph-diff`. It replays a log, keeps the durations of the
 * calls along each edge and into each vertex, and reduces them to the statistics that the labels
 * and colours need. */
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

/* The requested statistics, by edge or vertex. `colors` are numbers still, not yet colours. */
struct graph_values {
	double *labels, *colors;
};

/* A vertex is a function's index in the catalog plus 1; vertex 0 calls the roots. */
struct graph_edge {
	uint32_t from, to;
};

struct call_graph {
	VEC(struct graph_edge) edges; /* that have finished calls */
	VEC(bool) has_vertex;
	struct graph_values edge_values, vertex_values;
};

/* `load_failure` starts the message if the log cannot be read. Free `out` whatever the result. */
bool call_graph_read(struct tool_input *input, const struct graph_request *request,
		     const char *load_failure, struct call_graph *out, struct error *err);
void call_graph_free(struct call_graph *graph);
