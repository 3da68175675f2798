/* `fluoro export`. The formats that sum up call paths are written from a finished call tree. Those
 * that keep each call are written by a timeline while the traces are read. */
#include "cli/input.h"
#include "cli/output_file.h"
#include "export/pprof.h"
#include "export/timeline.h"

enum { FLAG_FORMAT, FLAG_OUTPUT, FLAG_WEIGHT, FLAG_MAX_DEPTH, FLAG_CLOCK };
enum { WEIGHT_CALLS = WEIGHT_PREEMPTED + 1 };
enum { CLOCK_TRACE, CLOCK_WALL };

/* The default depth for paths. Each is written whole, so the output grows with its square. */
enum { PATH_DEPTH = 2048 };

static const flag_table flags = {
	[FLAG_FORMAT] = { "format", 'f', "folded|perfetto|chrome|pprof|speedscope|calls-csv",
			  "folded and pprof sum up paths; the others keep each call" },
	[FLAG_OUTPUT] = { "output", 'o', "FILE", "Write there and not to standard output" },
	[FLAG_WEIGHT] = { "weight", 'w', TREE_WEIGHTS "|calls",
			  "Of a path: self time, a part of it, or calls (default: time)" },
	[FLAG_MAX_DEPTH] = { "max-depth", 'd', "N",
			     "Cut stacks there; 0 for no limit (default: 2048 for paths, else 0)" },
	[FLAG_CLOCK] = { "clock", 0, "trace|wall",
			 "Count time from each trace's start, or from 1970 (default: trace)" },
	INPUT_FLAGS,
};

/* In the order of the choices of --format. */
static const struct export_format {
	const struct timeline_format *timeline; /* NULL for one that sums up paths */
	bool binary;
	bool long_times; /* it can hold nanoseconds since 1970, which JSON's numbers cannot */
} formats[] = {
	{ .timeline = NULL },
	{ &perfetto_format, .binary = true, .long_times = true },
	{ .timeline = &chrome_format },
	{ NULL, .binary = true },
	{ .timeline = &speedscope_format },
	{ &calls_csv_format, .long_times = true },
};

static void warn_if_cut(const struct tree *tree)
{
	vec_each (node, &tree->nodes) {
		if (node->has_cut_calls && node->depth == PATH_DEPTH) {
			say("warning: stacks are cut at %d calls; --max-depth 0 keeps them whole",
			    PATH_DEPTH);
			return;
		}
	}
}

static bool export_paths(const struct args *args, const struct export_format *format,
			 uint32_t max_depth, struct output *out, struct error *err)
{
	struct reader reader = { 0 };
	struct tree tree;
	unsigned choice = args_choice(args, FLAG_WEIGHT);
	tree_init(&tree, max_depth);
	tree_weigh(&tree, choice == WEIGHT_CALLS ? WEIGHT_TIME : choice);
	bool read = input_read_tree(args, &tree, false, &reader, err);
	if (read) {
		enum folded_weight weight = choice == WEIGHT_CALLS ? FOLDED_CALLS : FOLDED_TIME;
		if (!args->values[FLAG_MAX_DEPTH])
			warn_if_cut(&tree);
		if (format->binary)
			pprof_write(out, &tree, &reader, weight);
		else
			folded_write(out, &tree, &reader.catalog, weight);
	}
	tree_free(&tree);
	reader_free(&reader);
	return read;
}

static bool export_calls(const struct args *args, const struct export_format *format,
			 uint32_t max_depth, struct output *out, struct error *err)
{
	struct reader reader = { 0 };
	struct timeline_options options = { args_choice(args, FLAG_CLOCK) == CLOCK_WALL,
					    max_depth };
	struct timeline *timeline = timeline_create(format->timeline, &reader, options, out);
	bool read = input_options(args, &reader.options, err) &&
		    reader_read(&reader, &timeline->sink, err);
	/* Once the output has failed, reading stops early and its warnings would mislead. */
	if (!out->failure.kind)
		input_say_warnings(&reader);
	if (read)
		timeline_finish(timeline);
	timeline_destroy(timeline);
	reader_free(&reader);
	return read;
}

static bool check_flags(const struct args *args, const struct export_format *format,
			struct error *err)
{
	if (!args->values[FLAG_FORMAT])
		return fail(err, ERROR_USAGE, "export needs --format %s", flags[FLAG_FORMAT].value);
	if (args->values[FLAG_WEIGHT] && format->timeline)
		return fail(err, ERROR_USAGE, "--weight is for folded and pprof");
	if (args_choice(args, FLAG_CLOCK) == CLOCK_WALL && !format->long_times)
		return fail(err, ERROR_USAGE, "--clock wall is for perfetto and calls-csv");
	return true;
}

static bool run(struct args *args, struct error *err)
{
	const struct export_format *format = &formats[args_choice(args, FLAG_FORMAT)];
	uint32_t max_depth = format->timeline ? UINT32_MAX : PATH_DEPTH;
	if (!check_flags(args, format, err) || !args_count(args, FLAG_MAX_DEPTH, &max_depth, err))
		return false;
	struct output_file file;
	bool done = output_file_open(args, args->values[FLAG_OUTPUT], format->binary, &file, err) &&
		    (format->timeline ? export_calls(args, format, max_depth, &file.stream, err)
				      : export_paths(args, format, max_depth, &file.stream, err));
	return output_file_close(&file, done, err);
}

const struct command export_command = {
	.name = "export",
	.operands = "[TRACE...]",
	.summary = "Write a trace in another tool's format",
	.example = "fluoro export --format perfetto -o trace.pftrace",
	.flags = flags,
	.run = run,
};
