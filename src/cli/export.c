/* `fluoro export` */
#include <sys/stat.h>

#include "cli/tree_input.h"
#include "export/folded.h"

enum { FLAG_FORMAT, FLAG_OUTPUT, FLAG_WEIGHT, FLAG_MAX_DEPTH };

/* Each line repeats its whole path, so the output grows with the square of the depth. */
enum { DEFAULT_MAX_DEPTH = 2048 };

static const struct flag flags[] = {
	[FLAG_FORMAT] = { "format", 'f', "folded", "Stacks for flame graph tools" },
	[FLAG_OUTPUT] = { "output", 'o', "FILE", "Write there and not to standard output" },
	[FLAG_WEIGHT] = { "weight", 'w', "time|calls",
			  "Self time in nanoseconds, or calls (default: time)" },
	[FLAG_MAX_DEPTH] = { "max-depth", 'd', "N",
			     "Cut stacks there; 0 for no limit (default: 2048)" },
	INPUT_FLAGS,
	{ 0 },
};

static bool overwrites_a_trace(const struct input *input, const char *path)
{
	struct stat output, trace;
	vec_each (source, &input->traces)
		if (!stat(path, &output) && !stat(source->trace->path, &trace) &&
		    output.st_dev == trace.st_dev && output.st_ino == trace.st_ino)
			return true;
	return false;
}

static void warn_if_cut(const struct tree *tree)
{
	vec_each (node, &tree->nodes) {
		if (node->has_cut_calls && node->depth == DEFAULT_MAX_DEPTH) {
			say("warning: stacks are cut at %d calls; --max-depth 0 keeps them whole",
			    DEFAULT_MAX_DEPTH);
			return;
		}
	}
}

static bool write_output(const struct args *args, const struct input *input,
			 const struct tree *tree, struct error *err)
{
	const char *path = args->values[FLAG_OUTPUT];
	bool to_file = path && strcmp(path, "-") != 0;
	if (to_file && overwrites_a_trace(input, path))
		return fail(err, ERROR_USAGE, "the output %s would overwrite the trace", path);
	FILE *out = to_file ? fopen(path, "we") : stdout;
	if (!out)
		return fail_os(err, "cannot write %s", path);
	if (!args->values[FLAG_MAX_DEPTH])
		warn_if_cut(tree);
	folded_write(out, tree, &input->catalog, args_choice(args, FLAG_WEIGHT));
	return !to_file || !(ferror(out) | fclose(out)) || fail_os(err, "cannot write %s", path);
}

static bool run(struct args *args, struct error *err)
{
	uint32_t max_depth = DEFAULT_MAX_DEPTH;
	if (!args->values[FLAG_FORMAT])
		return fail(err, ERROR_USAGE, "export needs --format %s", flags[FLAG_FORMAT].value);
	if (!args_count(args, FLAG_MAX_DEPTH, &max_depth, err))
		return false;
	struct input input = { 0 };
	struct tree tree;
	bool written = tree_read(args, max_depth, &input, &tree, err) &&
		       write_output(args, &input, &tree, err);
	tree_free(&tree);
	input_free(&input);
	return written;
}

const struct command export_command = {
	.name = "export",
	.operands = "[TRACE...]",
	.summary = "Write a trace in another tool's format",
	.example = "fluoro export --format folded | flamegraph.pl > flame.svg",
	.flags = flags,
	.run = run,
};
