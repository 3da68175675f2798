/* `fluoro diff` */
#include "cli/diff/diff.h"

#include "base/names.h"
#include "cli/reread.h"

enum { FLAG_FAIL_ABOVE, FLAG_MIN_SHARE, FLAG_IGNORE, FLAG_FORMAT, FLAG_TOP };
enum format { FORMAT_TEXT, FORMAT_JSON };
enum { ROWS_IN_TEXT = 20 };
#define DEFAULT_MIN_SHARE 2.0

static const struct flag flags[] = {
	[FLAG_FAIL_ABOVE] = { "fail-above", 0, "PERCENT",
			      "Exit 1 if a function or the run is slower by more, beyond noise" },
	[FLAG_MIN_SHARE] = { "min-share", 0, "PERCENT",
			     "The part of the run from which a change matters (default: 2%)" },
	[FLAG_IGNORE] = { "ignore", 0, "GLOB", "These functions cannot fail it; can be repeated" },
	[FLAG_FORMAT] = { "format", 'f', "text|json", "How to print it (default: text)" },
	[FLAG_TOP] = { "top", 'n', "N", "Only N functions; 0 for all (default: 20 in text)" },
	INPUT_FLAGS,
	{ 0 },
};

/* Unlike a share, a growth can exceed 100%. */
static bool read_limit(const char *text, double *out, struct error *err)
{
	char *end;
	*out = strtod(text, &end);
	return (end != text && (!*end || !strcmp(end, "%")) && *out >= 0 && *out < 1e9) ||
	       fail(err, ERROR_USAGE, "--fail-above takes a percentage such as 10%%, not '%s'",
		    text);
}

static bool read_side(const struct args *args, struct diff *diff, enum side side, struct error *err)
{
	char *operands[] = { args->operands[side], NULL };
	struct args one = *args;
	one.operands = operands;
	one.count = 1;
	return input_read(&one, &diff->comparison.profiles[side].sink, &diff->inputs[side], err);
}

static bool count_side(const struct args *args, struct diff *diff, enum side side,
		       struct error *err)
{
	diff->inputs[side].quiet = true;
	if (!read_side(args, diff, side, err))
		return false;
	vec_each (warning, &diff->inputs[side].warnings)
		say("warning: %s: %s", args->operands[side], *warning);
	/* Without the tracer's cost, the gaps between calls are no gauge of the machine. */
	if (diff->inputs[side].choice.compensate)
		histogram_free(&diff->comparison.profiles[side].gaps);
	/* A gate must not pass because nothing was recorded. */
	return diff->comparison.profiles[side].functions.count ||
	       fail(err, ERROR_CORRUPT, "%s has no calls to compare", args->operands[side]);
}

static void apply_ignores(const struct args *args, struct comparison *comparison)
{
	vec_each (given, &args->given) {
		if (given->flag != FLAG_IGNORE)
			continue;
		bool matched = false;
		vec_each (change, &comparison->changes)
			if (name_fit(given->value, change->name))
				matched = change->ignored = true;
		if (!matched)
			say("warning: --ignore '%s' matches no function", given->value);
	}
}

static bool compare(const struct args *args, struct diff *diff, struct error *err)
{
	double min_share = DEFAULT_MIN_SHARE;
	if (!args_percent(args, FLAG_MIN_SHARE, &min_share, err) ||
	    !count_side(args, diff, OLD, err) || !count_side(args, diff, NEW, err))
		return false;
	comparison_match(&diff->comparison, &diff->inputs[OLD].catalog, &diff->inputs[NEW].catalog);
	for (enum side side = OLD; side < SIDES; side++) {
		input_rewind(&diff->inputs[side]);
		if (!read_side(args, diff, side, err))
			return false;
	}
	apply_ignores(args, &diff->comparison);
	comparison_finish(&diff->comparison, min_share);
	diff->failed = diff->gated && comparison_gate(&diff->comparison, diff->limit);
	return true;
}

static bool run(struct args *args, struct error *err)
{
	enum format format = args_choice(args, FLAG_FORMAT);
	struct diff diff = { .top = format == FORMAT_TEXT ? ROWS_IN_TEXT : UINT32_MAX,
			     .gated = args->values[FLAG_FAIL_ABOVE] };
	if (args->count != SIDES)
		return fail(err, ERROR_USAGE, "diff takes two traces, the old and the new");
	if (!args_count(args, FLAG_TOP, &diff.top, err) ||
	    (diff.gated && !read_limit(args->values[FLAG_FAIL_ABOVE], &diff.limit, err)))
		return false;
	comparison_init(&diff.comparison);
	bool compared = compare(args, &diff, err);
	if (compared)
		(format == FORMAT_TEXT ? diff_print_text : diff_print_json)(&diff);
	args->status = diff.failed ? EXIT_FAILURE : EXIT_SUCCESS;
	comparison_free(&diff.comparison);
	for (enum side side = OLD; side < SIDES; side++)
		input_free(&diff.inputs[side]);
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
