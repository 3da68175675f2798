#include "cli/diff/diff.h"

enum { FLAG_FAIL_ABOVE, FLAG_MIN_SHARE, FLAG_IGNORE, FLAG_FORMAT, FLAG_TOP };
enum { ROWS_IN_TEXT = 20 };
#define DEFAULT_MIN_SHARE 2.0

static const flag_table flags = {
	[FLAG_FAIL_ABOVE] = { "fail-above", 0, "PERCENT",
			      "Exit 1 if a function or the run is slower by more, beyond noise" },
	[FLAG_MIN_SHARE] = { "min-share", 0, "PERCENT",
			     "The part of the run from which a change matters (default: 2%)" },
	[FLAG_IGNORE] = { "ignore", 0, "GLOB", "These functions cannot fail it; can be repeated" },
	[FLAG_FORMAT] = { "format", 'f', "text|json", "How to print it (default: text)" },
	[FLAG_TOP] = { "top", 'n', "N", "Only N functions; 0 for all (default: 20 in text)" },
	INPUT_FLAGS,
};

static bool compare(const struct args *args, struct diff *diff, struct error *err)
{
	double min_share = DEFAULT_MIN_SHARE;
	if (!args_share(args, FLAG_MIN_SHARE, &min_share, err))
		return false;
	for (enum side side = OLD; side < SIDES; side++) {
		struct reader_options *options = &diff->readers[side].options;
		if (!input_options(args, options, err))
			return false;
		options->paths += side;
		options->path_count = 1;
	}
	bool read = comparison_read(&diff->comparison, diff->readers, err);
	for (enum side side = OLD; side < SIDES; side++)
		vec_each (warning, &diff->readers[side].warnings)
			say("warning: %s: %s", args->operands[side], *warning);
	if (!read)
		return false;
	vec_each (given, &args->given)
		if (given->flag == FLAG_IGNORE &&
		    !comparison_ignore(&diff->comparison, given->value))
			say("warning: --ignore '%s' matches no function", given->value);
	comparison_finish(&diff->comparison, min_share);
	diff->failed = diff->has_limit && comparison_gate(&diff->comparison, diff->limit);
	return true;
}

static bool run(struct args *args, struct error *err)
{
	enum print_format format = args_choice(args, FLAG_FORMAT);
	struct diff diff = { .top = format == FORMAT_TEXT ? ROWS_IN_TEXT : UINT32_MAX,
			     .has_limit = args->values[FLAG_FAIL_ABOVE] };
	if (args->count != SIDES)
		return fail(err, ERROR_USAGE, "diff takes two traces, the old and the new");
	if (!args_count(args, FLAG_TOP, &diff.top, err) ||
	    !args_growth(args, FLAG_FAIL_ABOVE, &diff.limit, err))
		return false;
	comparison_init(&diff.comparison);
	bool compared = compare(args, &diff, err);
	if (compared)
		(format == FORMAT_TEXT ? diff_print_text : diff_print_json)(&diff);
	args->status = diff.failed ? EXIT_FAILURE : EXIT_SUCCESS;
	comparison_free(&diff.comparison);
	for (enum side side = OLD; side < SIDES; side++)
		reader_free(&diff.readers[side]);
	return compared;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "OLD NEW",
	.summary = "Show what changed between two traces, and what is only noise",
	.example = "fluoro diff --fail-above 10% main.fluoro branch.fluoro",
	.flags = flags,
	.run = run,
};
