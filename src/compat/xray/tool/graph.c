/* `fluoro-xray graph`: prints the call graph of a log for Graphviz. */
#include <math.h>

#include "compat/xray/tool/call_graph.h"
#include "compat/xray/tool/dot.h"
#include "compat/xray/tool/output_file.h"

enum { OUTPUT, MAP, KEEP_GOING, DEDUCE, EDGE_LABEL, VERTEX_LABEL, EDGE_COLOR, VERTEX_COLOR };
enum { NAME_LIMIT = 40 };

static const struct tool_option options[] = {
	[OUTPUT] = { OUTPUT_OPTION },
	[MAP] = { MAP_OPTION },
	[KEEP_GOING] = { KEEP_GOING_OPTION },
	[DEDUCE] = { DEDUCE_OPTION },
	[EDGE_LABEL] = { "edge-label", "e", OPTION_CHOICE, 0, "Label calls with this",
			 graph_statistics },
	[VERTEX_LABEL] = { "vertex-label", "v", OPTION_CHOICE, 0, "Label functions with this",
			   graph_statistics },
	[EDGE_COLOR] = { "color-edges", "c", OPTION_CHOICE, 0, "Colour calls by this",
			 graph_statistics },
	[VERTEX_COLOR] = { "color-vertices", "b", OPTION_CHOICE, 0, "Colour functions by this",
			   graph_statistics },
	{ 0 },
};

static void print_value(FILE *out, enum statistic statistic, double value)
{
	if (statistic)
		fprintf(out, statistic == STATISTIC_COUNT ? "%.0f" : "%e", value);
}

static double largest_of(const double *values, size_t count)
{
	double largest = 0;
	for (size_t i = 0; i < count; i++)
		largest = fmax(largest, values[i]);
	return largest;
}

static void end_line(FILE *out, enum statistic color, double value, double largest)
{
	if (color)
		fprintf(out, "\" color=\"%s",
			dot_heat_color(largest > 0 ? sqrt(value / largest) : 0).text);
	fputs("\"];\n", out);
}

static int32_t vertex_id(const struct tool_input *input, uint32_t vertex)
{
	return vertex ? input_id(input, vertex - 1) : 0;
}

static void print_graph(FILE *out, struct tool_input *input, const struct graph_request *request,
			const struct call_graph *graph)
{
	fputs(request->vertex_label ? "digraph xray {\nnode [shape=record];\n" : "digraph xray {\n",
	      out);
	const struct graph_values *values = &graph->edge_values;
	double largest = largest_of(values->colors, graph->edges.count);
	for (size_t i = 0; i < graph->edges.count; i++) {
		fprintf(out, "F%d -> F%d [label=\"", vertex_id(input, graph->edges.items[i].from),
			vertex_id(input, graph->edges.items[i].to));
		print_value(out, request->edge_label, values->labels[i]);
		end_line(out, request->edge_color, values->colors[i], largest);
	}
	values = &graph->vertex_values;
	largest = largest_of(values->colors, graph->has_vertex.count);
	for (uint32_t vertex = 1; vertex < graph->has_vertex.count; vertex++) {
		bool record = request->vertex_label;
		if (!graph->has_vertex.items[vertex])
			continue;
		fprintf(out, "F%d [label=\"%s", vertex_id(input, vertex), record ? "{" : "");
		dot_print_name(out, input_name(input, vertex - 1), NAME_LIMIT, record);
		fputs(record ? "|" : "", out);
		print_value(out, request->vertex_label, values->labels[vertex]);
		fputs(record ? "}" : "", out);
		end_line(out, request->vertex_color, values->colors[vertex], largest);
	}
	fputs("}\n", out);
}

static bool run(const struct tool_arguments *args, struct tool_input *input, struct output *output,
		struct error *err)
{
	const struct option_value *values = args->values;
	const struct graph_request request = {
		.path = args->files.items[0],
		.keep_going = values[KEEP_GOING].number,
		.deduce = values[DEDUCE].number,
		.edge_label = (enum statistic)values[EDGE_LABEL].number,
		.edge_color = (enum statistic)values[EDGE_COLOR].number,
		.vertex_label = (enum statistic)values[VERTEX_LABEL].number,
		.vertex_color = (enum statistic)values[VERTEX_COLOR].number,
	};
	struct call_graph graph = { 0 };
	bool done = input_open_map(input, values[MAP].text, err) &&
		    call_graph_read(input, &request, "Failed loading input file", &graph, err) &&
		    output_file_open(values[OUTPUT].text, args, output, err);
	if (done)
		print_graph(output->file, input, &request, &graph);
	call_graph_free(&graph);
	return done;
}

const struct subcommand graph_command = {
	"graph", "LOG", "Draw the call graph, for Graphviz", 1, 1, options, run,
};
