#include "compat/xray/tool/call_graph.h"

#include <stdio.h>

#include "compat/xray/tool/paths.h"

const char *const graph_statistics[] = { "none", "count", "min", "med", "90p",
					 "99p",  "max",   "sum", NULL };

struct graph_builder {
	struct sink sink;
	struct xray_replay replay;
	struct tool_input *input;
	const struct graph_request *request;
	bool sorted;
	struct call_paths edges; /* each one's `parent` is the caller's vertex */
	struct durations by_edge, by_vertex;
};

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct call_paths *edges = &((struct graph_builder *)sink)->edges;
	(void)thread;
	/* The function of path 0 is UINT32_MAX, so a root's caller is vertex 0. */
	return paths_find(edges, parent, edges->all.items[parent].function + 1, function);
}

static void end_call(struct sink *sink, const struct call *call)
{
	durations_add(&((struct graph_builder *)sink)->by_edge, call->node, call_ticks(call));
}

static void end_call_with_vertex(struct sink *sink, const struct call *call)
{
	end_call(sink, call);
	durations_add(&((struct graph_builder *)sink)->by_vertex, call->function + 1,
		      call_ticks(call));
}

static const char *mismatch_cause(const struct graph_request *request)
{
	return request->deduce ? "No matching Entry record in stack" : "No matching ENTRY record";
}

static bool report_mismatch(struct sink *sink, const struct engine *engine, uint32_t thread,
			    struct xray_record exit)
{
	struct graph_builder *builder = (struct graph_builder *)sink;
	const struct graph_request *request = builder->request;
	(void)thread, (void)exit;
	if (builder->sorted && input_may_report(builder->input)) {
		input_print_stacks(builder->input, engine, false);
		if (request->keep_going)
			fputs(mismatch_cause(request), stderr);
	}
	return builder->sorted && request->keep_going;
}

static void builder_free(struct graph_builder *builder)
{
	paths_free(&builder->edges);
	durations_free(&builder->by_edge);
	durations_free(&builder->by_vertex);
}

static bool build(struct graph_builder *builder, bool sorted, struct error *err)
{
	const struct graph_request *request = builder->request;
	struct tool_input *input = builder->input;
	bool measures_vertices = request->vertex_label || request->vertex_color;
	builder_free(builder);
	*builder = (struct graph_builder){
		.sink.begin = begin_call,
		.sink.end = measures_vertices ? end_call_with_vertex : end_call,
		.replay.policy = request->deduce ? XRAY_POLICY_UNWIND : XRAY_POLICY_STRICT,
		.replay.mismatch = report_mismatch,
		.replay.needs_order = !sorted,
		.input = input,
		.request = request,
		.sorted = sorted,
		.by_edge.wants_percentiles = statistic_is_percentile(request->edge_label) ||
					     statistic_is_percentile(request->edge_color),
		.by_vertex.wants_percentiles = statistic_is_percentile(request->vertex_label) ||
					       statistic_is_percentile(request->vertex_color),
	};
	paths_init(&builder->edges);
	return input_open(input, request->path, err) &&
	       (!sorted || xray_log_sort(input->log, err)) &&
	       xray_replay(&input->log->trace, &builder->sink, &builder->replay, err);
}

static bool measure(struct graph_builder *builder, struct call_graph *graph, struct error *err)
{
	const struct graph_request *request = builder->request;
	uint64_t frequency = builder->input->log->header.frequency;
	size_t edges = builder->edges.all.count;
	size_t vertices = builder->input->catalog.functions.count + 1;
	struct graph_values *on_edges = &graph->edge_values, *on_vertices = &graph->vertex_values;
	if (!(on_edges->labels = durations_measure(&builder->by_edge, edges, request->edge_label,
						   frequency, err)) ||
	    !(on_edges->colors = durations_measure(&builder->by_edge, edges, request->edge_color,
						   frequency, err)) ||
	    !(on_vertices->labels = durations_measure(&builder->by_vertex, vertices,
						      request->vertex_label, frequency, err)) ||
	    !(on_vertices->colors = durations_measure(&builder->by_vertex, vertices,
						      request->vertex_color, frequency, err)))
		return false;
	vec_extend(&graph->has_vertex, vertices);
	for (size_t i = 1; i < edges; i++) {
		const struct call_path *edge = &builder->edges.all.items[i];
		graph->has_vertex.items[edge->function + 1] = true;
		if (!builder->by_edge.series.items[i].count)
			continue;
		graph->has_vertex.items[edge->parent] = true;
		on_edges->labels[graph->edges.count] = on_edges->labels[i];
		on_edges->colors[graph->edges.count] = on_edges->colors[i];
		vec_push(&graph->edges, (struct graph_edge){ edge->parent, edge->function + 1 });
	}
	return true;
}

/* XRay sorts the records by time first. That matters only if a thread's time runs backward or an
 * error lists the stacks, so the first attempt skips the sort and stops if either happens. */
bool call_graph_read(struct tool_input *input, const struct graph_request *request,
		     const char *load_failure, struct call_graph *out, struct error *err)
{
	struct graph_builder builder = { .input = input, .request = request };
	*out = (struct call_graph){ 0 };
	bool done = build(&builder, false, err);
	if (done && builder.replay.base.stopped)
		done = build(&builder, true, err);
	if (done) {
		if (input->errors_unshown)
			putc('\n', stderr);
		input_print_warnings(input);
		done = builder.replay.base.stopped
			       ? fail(err, ERROR_CORRUPT,
				      "Error encountered generating the call graph.\n%s",
				      mismatch_cause(request))
			       : measure(&builder, out, err);
	} else {
		fail_because(err, "%s '%s'", load_failure, request->path);
	}
	builder_free(&builder);
	return done;
}

void call_graph_free(struct call_graph *graph)
{
	vec_free(&graph->edges);
	vec_free(&graph->has_vertex);
	free(graph->edge_values.labels);
	free(graph->edge_values.colors);
	free(graph->vertex_values.labels);
	free(graph->vertex_values.colors);
}
