/* `fluoro-xray graph-diff`: prints for Graphviz how the call graphs of two logs differ. Both logs
 * share one catalog, so a function is the same vertex in both. */
#include <math.h>

#include "compat/xray/tool/call_graph.h"
#include "compat/xray/tool/dot.h"
#include "compat/xray/tool/output_file.h"

/* MAP, KEEP_GOING and DEDUCE are each followed by the same for the first and the second file. */
enum {
	OUTPUT,
	MAP,
	KEEP_GOING = MAP + 3,
	DEDUCE = KEEP_GOING + 3,
	EDGE_LABEL = DEDUCE + 3,
	VERTEX_LABEL,
	EDGE_COLOR,
	VERTEX_COLOR,
	NAME_LIMIT,
};

#define FOR_EACH_FILE(name, alias, kind, help)                                                     \
	{ name, alias, kind, 0, help, NULL },                                                      \
		{ name "-1", alias "1", kind, 0, "The same for the first log", NULL },             \
	{                                                                                          \
		name "-2", alias "2", kind, 0, "The same for the second log", NULL                 \
	}

static const struct tool_option options[] = {
	[OUTPUT] = { OUTPUT_OPTION },
	[MAP] = FOR_EACH_FILE("instr-map", "m", OPTION_TEXT, "Ignored, as by llvm-xray"),
	[KEEP_GOING] =
		FOR_EACH_FILE("keep-going", "k", OPTION_BOOL, "Go on after an exit with no entry"),
	[DEDUCE] = FOR_EACH_FILE("deduce-sibling-calls", "d", OPTION_BOOL,
				 "Let an exit end the calls inside its own"),
	[EDGE_LABEL] = { "edge-label", "e", OPTION_CHOICE, 0, "Label calls with the change in this",
			 graph_statistics },
	[VERTEX_LABEL] = { "vertex-label", "v", OPTION_CHOICE, 0,
			   "Label functions with the change in this", graph_statistics },
	[EDGE_COLOR] = { "edge-color", "c", OPTION_CHOICE, 0, "Colour calls by the change in this",
			 graph_statistics },
	[VERTEX_COLOR] = { "vertex-color", "b", OPTION_CHOICE, 0,
			   "Colour functions by the change in this", graph_statistics },
	[NAME_LIMIT] = { "vertex-label-trun", "t", OPTION_INTEGER, 40, "Cut names to this length",
			 NULL },
	{ 0 },
};

struct graph_diff {
	const struct option_value *values;
	struct tool_input *input;
	struct call_graph graphs[2];
	FILE *out;
};

/* An edge or a vertex: whether each graph has it, and its index among that graph's values. */
struct graph_pairing {
	bool present[2];
	size_t places[2];
};

struct graph_change {
	bool in_both;
	double label, color;
	struct dot_color shown;
};

static double relative_change(double before, double after)
{
	return before == after ? 0 : after / before - 1;
}

static struct graph_change compare(const struct graph_values *before,
				   const struct graph_values *after, struct graph_pairing pairing,
				   bool colored)
{
	if (!pairing.present[0] || !pairing.present[1])
		return (struct graph_change){ .shown = pairing.present[0]
							       ? (struct dot_color){ "#FF0000" }
							       : (struct dot_color){ "#00FF00" } };
	size_t old = pairing.places[0], new = pairing.places[1];
	double color = relative_change(before->colors[old], after->colors[new]);
	return (struct graph_change){
		true, relative_change(before->labels[old], after->labels[new]), color,
		colored ? dot_change_color(color) : (struct dot_color){ "black" }
	};
}

static void print_percent(FILE *out, double change)
{
	if (isinf(change))
		fputs("INF", out);
	else
		fprintf(out, "%.2f%%", 100 * change);
}

static const char *vertex_name(struct graph_diff *diff, uint32_t vertex)
{
	return vertex ? input_name(diff->input, vertex - 1) : "F0";
}

static void print_edge(struct graph_diff *diff, struct graph_edge edge,
		       struct graph_pairing pairing)
{
	FILE *out = diff->out;
	struct graph_change change =
		compare(&diff->graphs[0].edge_values, &diff->graphs[1].edge_values, pairing,
			diff->values[EDGE_COLOR].number);
	fprintf(out, "F%u -> F%u [tooltip=\"", edge.from, edge.to);
	dot_print_name(out, vertex_name(diff, edge.from), SIZE_MAX, false);
	fputs(" -> ", out);
	dot_print_name(out, vertex_name(diff, edge.to), SIZE_MAX, false);
	fputs("\" label=\"", out);
	if (change.in_both && diff->values[EDGE_LABEL].number)
		print_percent(out, change.label);
	fprintf(out, "\" color=\"%s\" labelfontcolor=\"%s\" penwidth=%.2f]\n", change.shown.text,
		change.shown.text, isinf(change.color) ? 1 : fmax(1, change.color));
}

static void print_edges(struct graph_diff *diff)
{
	const struct call_graph *before = &diff->graphs[0], *after = &diff->graphs[1];
	struct map unpaired = { 0 };
	for (size_t i = 0; i < after->edges.count; i++)
		map_put(&unpaired, map_pair(after->edges.items[i].from, after->edges.items[i].to),
			i + 1);
	for (size_t i = 0; i < before->edges.count; i++) {
		struct graph_edge edge = before->edges.items[i];
		size_t found = (size_t)map_take(&unpaired, map_pair(edge.from, edge.to));
		print_edge(diff, edge, (struct graph_pairing){ { true, found }, { i, found - 1 } });
	}
	vec_each (edge, &after->edges)
		if (map_get(&unpaired, map_pair(edge->from, edge->to)))
			print_edge(diff, *edge,
				   (struct graph_pairing){ .present = { false, true } });
	map_free(&unpaired);
}

static void print_vertex(struct graph_diff *diff, uint32_t vertex)
{
	FILE *out = diff->out;
	struct graph_pairing pairing = { .places = { vertex, vertex } };
	for (size_t i = 0; i < 2; i++)
		pairing.present[i] = vertex < diff->graphs[i].has_vertex.count &&
				     diff->graphs[i].has_vertex.items[vertex];
	if (!pairing.present[0] && !pairing.present[1])
		return;
	if (!vertex) {
		fputs("F0 [label=\"F0\"]\n", out);
		return;
	}
	struct graph_change change =
		compare(&diff->graphs[0].vertex_values, &diff->graphs[1].vertex_values, pairing,
			diff->values[VERTEX_COLOR].number);
	bool records = diff->values[VERTEX_LABEL].number, labelled = records && change.in_both;
	fprintf(out, "F%u [label=\"%s", vertex, labelled ? "{" : "");
	dot_print_name(out, vertex_name(diff, vertex), (size_t)diff->values[NAME_LIMIT].number,
		       records);
	if (labelled) {
		putc('|', out);
		print_percent(out, change.label);
	}
	fprintf(out, "%s\" color=\"%s\"]\n", labelled ? "}" : "", change.shown.text);
}

static void print_diff(struct graph_diff *diff)
{
	fputs("digraph xrayDiff {\n", diff->out);
	fputs(diff->values[VERTEX_LABEL].number ? "node [shape=record]\n" : "", diff->out);
	print_edges(diff);
	for (uint32_t vertex = 0; vertex <= diff->input->catalog.functions.count; vertex++)
		print_vertex(diff, vertex);
	fputs("}\n", diff->out);
}

static bool flag_for(const struct option_value *plain, size_t file)
{
	return (plain[1 + file].position ? &plain[1 + file] : plain)->number;
}

static bool read_graph(struct graph_diff *diff, const char *path, size_t file, struct error *err)
{
	const struct option_value *values = diff->values;
	const struct graph_request request = {
		path,
		flag_for(&values[KEEP_GOING], file),
		flag_for(&values[DEDUCE], file),
		(enum statistic)values[EDGE_LABEL].number,
		(enum statistic)values[EDGE_COLOR].number,
		(enum statistic)values[VERTEX_LABEL].number,
		(enum statistic)values[VERTEX_COLOR].number,
	};
	return call_graph_read(diff->input, &request, "Failed Loading Input File",
			       &diff->graphs[file], err);
}

static bool run(const struct tool_arguments *args, struct tool_input *input, struct output *output,
		struct error *err)
{
	struct graph_diff diff = { .values = args->values, .input = input };
	bool done = read_graph(&diff, args->files.items[0], 0, err) &&
		    read_graph(&diff, args->files.items[1], 1, err) &&
		    output_file_open(args->values[OUTPUT].text, args, output, err);
	diff.out = output->file;
	if (done)
		print_diff(&diff);
	call_graph_free(&diff.graphs[0]);
	call_graph_free(&diff.graphs[1]);
	return done;
}

const struct subcommand graph_diff_command = {
	"graph-diff", "LOG1 LOG2", "Draw how two call graphs differ", 2, 2, options, run,
};
