#include "cli/diff/diff.h"

enum { FLAG_NEW, FLAG_FAIL_ABOVE, FLAG_MIN_SHARE, FLAG_IGNORE, FLAG_FORMAT, FLAG_TOP };
enum { ROWS_IN_TEXT = 20 };
#define DEFAULT_MIN_SHARE 2.0

static const flag_table flags = {
	[FLAG_NEW] = { "new", 0, NULL,
		       "The traces after this are new runs, and those before it old ones" },
	[FLAG_FAIL_ABOVE] = { "fail-above", 0, "PERCENT",
			      "Exit 1 if a function or the run is slower by more, beyond noise" },
	[FLAG_MIN_SHARE] = { "min-share", 0, "PERCENT",
			     "The part of the run from which a change matters (default: 2%)" },
	[FLAG_IGNORE] = { "ignore", 0, "GLOB", "These functions cannot fail it; can be repeated" },
	[FLAG_FORMAT] = { "format", 'f', "text|json", "How to print it (default: text)" },
	[FLAG_TOP] = { "top", 'n', "N", "Only N functions; 0 for all (default: 20 in text)" },
	INPUT_FLAGS,
};

/* How many of the operands are old runs, or 0 if they do not divide into two sides. */
static size_t count_old(const struct args *args)
{
	size_t count = args->count == SIDES && !args->values[FLAG_NEW];
	vec_each (given, &args->given)
		if (given->flag == FLAG_NEW)
			count = given->operands_before;
	return count < args->count ? count : 0;
}

static bool read_run(const struct args *args, size_t operand, struct run_profile *run,
		     struct error *err)
{
	if (!input_options(args, &run->reader.options, err))
		return false;
	run->reader.options.paths += operand;
	run->reader.options.path_count = 1;
	bool read = run_profile_read(run, err);
	vec_each (warning, &run->reader.warnings)
		say("warning: %s: %s", args->operands[operand], *warning);
	return read;
}

static bool compare(const struct args *args, struct diff *diff, struct error *err)
{
	double min_share = DEFAULT_MIN_SHARE;
	size_t operand = 0;
	if (!args_share(args, FLAG_MIN_SHARE, &min_share, err))
		return false;
	for (enum side side = OLD; side < SIDES; side++) {
		vec_extend(&diff->comparison.runs[side],
			   side == OLD ? count_old(args) : args->count - operand);
		vec_each (run, &diff->comparison.runs[side])
			if (!read_run(args, operand++, run, err))
				return false;
	}
	comparison_match(&diff->comparison);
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
	if (!count_old(args))
		return fail(err, ERROR_USAGE,
			    "diff takes two traces, the old and the new; or old ones, --new, and "
			    "new ones");
	if (!args_count(args, FLAG_TOP, &diff.top, err) ||
	    !args_growth(args, FLAG_FAIL_ABOVE, &diff.limit, err))
		return false;
	bool compared = compare(args, &diff, err);
	if (compared)
		(format == FORMAT_TEXT ? diff_print_text : diff_print_json)(&diff);
	args->status = diff.failed ? EXIT_FAILURE : EXIT_SUCCESS;
	comparison_free(&diff.comparison);
	return compared;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "OLD NEW, or OLD... --new NEW...",
	.summary = "Show what changed between two traces, and what is only noise",
	.example = "fluoro diff --fail-above 10% main.fluoro branch.fluoro",
	.flags = flags,
	.run = run,
};
