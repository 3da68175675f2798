#include "cli/slow/slow.h"

#include <fnmatch.h>
#include <unistd.h>

#include "compat/xray/formats/foreign.h"

enum { FLAG_FORMAT, FLAG_TOP, FLAG_NESTED, FLAG_MIN_SHARE };
enum { CALLS_IN_TEXT = 5, CALLS_IN_JSON = 20, CALL_LIMIT = 10000, FUNCTIONS_IN_TEXT = 20 };
#define DEFAULT_MIN_SHARE 3.0

static const flag_table flags = {
	[FLAG_FORMAT] = { "format", 'f', "text|json", "How to print it (default: text)" },
	[FLAG_TOP] = { "top", 'n', "N",
		       "Show N calls (default: 5, in JSON 20) or functions; 0 for all" },
	[FLAG_NESTED] = { "nested", 0, NULL, "Count each recursive call, not only the outermost" },
	[FLAG_MIN_SHARE] = { "min-share", 0, "PERCENT",
			     "Hide smaller branches of a call's subtree (default: 3%)" },
	INPUT_FLAGS,
};

/* Tells a trace from a function's name. That the file exists is not enough: a program is often
 * named after one of its functions. */
static bool is_trace(const char *operand)
{
	static const char *const paths[] = { "*.fluoro", "/*", "./*", "../*" };
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (!fnmatch(paths[i], operand, 0))
			return true;
	return reader_recognises(&xray_foreign_format, operand);
}

static bool rank_functions(const struct args *args, enum print_format format, struct error *err)
{
	uint32_t top = format == FORMAT_TEXT ? FUNCTIONS_IN_TEXT : UINT32_MAX;
	struct reader reader = { 0 };
	struct outliers outliers;
	outliers_init(&outliers, args->values[FLAG_NESTED]);
	bool read = args_count(args, FLAG_TOP, &top, err) &&
		    input_options(args, &reader.options, err) &&
		    slow_read_calls(&reader, &outliers.sink, err);
	input_say_warnings(&reader);
	if (read) {
		outliers_finish(&outliers, &reader.catalog);
		(format == FORMAT_TEXT ? slow_ranking_print_text
				       : slow_ranking_print_json)(&reader, &outliers, top);
	}
	outliers_free(&outliers);
	reader_free(&reader);
	return read;
}

static bool explain_calls(const struct args *args, const char *name, enum print_format format,
			  struct error *err)
{
	struct slow_calls slow = { .selector = { .name = name,
						 .nested = args->values[FLAG_NESTED] } };
	double min_share = DEFAULT_MIN_SHARE;
	uint32_t top = format == FORMAT_TEXT ? CALLS_IN_TEXT : CALLS_IN_JSON;
	if (!args_count(args, FLAG_TOP, &top, err) ||
	    !args_share(args, FLAG_MIN_SHARE, &min_share, err))
		return false;
	slow.selector.top = MIN(top, CALL_LIMIT);
	bool done =
		input_options(args, &slow.reader.options, err) && slow_calls_explain(&slow, err);
	input_say_warnings(&slow.reader);
	if (done && top > CALL_LIMIT && slow.explanations.count == CALL_LIMIT)
		say("warning: at most %s calls are shown", units_count(CALL_LIMIT).text);
	if (done)
		(format == FORMAT_TEXT ? slow_print_text : slow_print_json)(&slow, min_share);
	slow_calls_free(&slow);
	return done;
}

static bool run(struct args *args, struct error *err)
{
	enum print_format format = args_choice(args, FLAG_FORMAT);
	if (args->count == 2 && is_trace(args->operands[0]) && !is_trace(args->operands[1]) &&
	    access(args->operands[1], F_OK))
		return fail(err, ERROR_USAGE,
			    "there is no file %s; a function's name comes before the traces",
			    args->operands[1]);
	if (!args->count || is_trace(args->operands[0]))
		return rank_functions(args, format, err);
	struct args traces = *args;
	traces.operands++;
	traces.count--;
	return explain_calls(&traces, args->operands[0], format, err);
}

const struct command slow_command = {
	.name = "slow",
	.operands = "[NAME] [TRACE...]",
	.summary = "Explain the slowest calls of a function, or find where outliers cost most",
	.example = "fluoro slow handle_request --top 3",
	.flags = flags,
	.run = run,
};
