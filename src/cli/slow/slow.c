/* `fluoro slow` */
#include "cli/slow/slow.h"

#include <fnmatch.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "cli/reread.h"
#include "compat/xray/formats/log.h"

enum { FLAG_FORMAT, FLAG_TOP, FLAG_NESTED, FLAG_MIN_SHARE };
enum format { FORMAT_TEXT, FORMAT_JSON };
enum { CALLS_IN_TEXT = 5, CALLS_IN_JSON = 20, CALL_LIMIT = 10000, FUNCTIONS_IN_TEXT = 20 };
#define DEFAULT_MIN_SHARE 3.0

static const struct flag flags[] = {
	[FLAG_FORMAT] = { "format", 'f', "text|json", "How to print it (default: text)" },
	[FLAG_TOP] = { "top", 'n', "N",
		       "Show N calls (default: 5, in JSON 20) or functions; 0 for all" },
	[FLAG_NESTED] = { "nested", 0, NULL, "Count each recursive call, not only the outermost" },
	[FLAG_MIN_SHARE] = { "min-share", 0, "PERCENT",
			     "Hide smaller branches of a call's subtree (default: 3%)" },
	INPUT_FLAGS,
	{ 0 },
};

/* A file that merely has a function's name, as a program often does, is no trace. */
static bool is_trace(const char *operand)
{
	static const char *const paths[] = { "*.fluoro", "/*", "./*", "../*" };
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (!fnmatch(paths[i], operand, 0))
			return true;
	struct file file;
	struct error ignored;
	char magic[sizeof TRACE_MAGIC - 1];
	if (!file_open(operand, &file, &ignored))
		return false;
	bool known = xray_format_of(&file) != XRAY_FORMAT_NONE ||
		     (file_read(&file, 0, sizeof magic, magic) &&
		      !memcmp(magic, TRACE_MAGIC, sizeof magic));
	file_close(&file);
	return known;
}

static bool read_latencies(const struct args *args, struct sink *sink, struct input *input,
			   struct error *err)
{
	if (!input_read(args, sink, input, err))
		return false;
	vec_each (source, &input->traces)
		if (source->trace->sums_only)
			return fail(err, ERROR_CORRUPT,
				    "%s is an XRay profile, which has sums but no single calls",
				    source->trace->path);
	return true;
}

static bool rank_functions(const struct args *args, enum format format, struct error *err)
{
	uint32_t top = format == FORMAT_TEXT ? FUNCTIONS_IN_TEXT : UINT32_MAX;
	struct input input = { 0 };
	struct outliers outliers;
	outliers_init(&outliers, args->values[FLAG_NESTED]);
	bool read = args_count(args, FLAG_TOP, &top, err) &&
		    read_latencies(args, &outliers.sink, &input, err);
	if (read) {
		outliers_finish(&outliers);
		(format == FORMAT_TEXT ? slow_ranking_print_text
				       : slow_ranking_print_json)(&input, &outliers, top);
	}
	outliers_free(&outliers);
	input_free(&input);
	return read;
}

static bool refuse_name(const struct slow *slow, struct error *err)
{
	const char *name = slow->selector.name;
	struct suggestions suggestions = { 0 };
	bool known = false;
	vec_each (function, &slow->input.catalog.functions) {
		known |= name_fit(name, function->name) != FIT_NONE;
		suggestions_consider_function(&suggestions, name, function->name);
	}
	char *text = xasprintf("there is no call of '%s' in what was %s", name,
			       known ? "selected" : "recorded");
	if (!known)
		text = suggestions_append(&suggestions, text);
	error_set(err, ERROR_USAGE, "%s", text);
	free(text);
	suggestions_free(&suggestions);
	return false;
}

/* True in a window that lies within the outermost call of a recursive function. */
static bool has_only_nested_calls(const struct selector *selector)
{
	bool nested = false;
	vec_each (subject, &selector->matches) {
		if (subject->durations.count)
			return false;
		nested |= subject->nested > 0;
	}
	return nested;
}

static bool selector_again(const struct args *args, struct slow *slow, struct error *err)
{
	selector_free(&slow->selector);
	input_rewind(&slow->input);
	return input_read(args, &slow->selector.sink, &slow->input, err);
}

static bool selector_calls(const struct args *args, struct slow *slow, struct error *err)
{
	struct selector *selector = &slow->selector;
	selector->catalog = &slow->input.catalog;
	selector->first_thread = &slow->input.thread_count;
	selector_init(selector);
	if (!read_latencies(args, &selector->sink, &slow->input, err) ||
	    (selector_missed_some(selector) && !selector_again(args, slow, err)))
		return false;
	if (!has_only_nested_calls(selector))
		return true;
	selector->nested = true;
	return selector_again(args, slow, err);
}

static bool capture_calls(const struct args *args, struct slow *slow, struct error *err)
{
	pick_vec picks = selector_finish(&slow->selector);
	bool any = picks.count;
	collector_init(&slow->collector, &slow->selector, &picks, &slow->input.thread_count);
	vec_free(&picks);
	if (!slow->selector.matches.count)
		return refuse_name(slow, err);
	if (!any)
		return true;
	input_rewind(&slow->input);
	if (!input_read(args, &slow->collector.sink, &slow->input, err))
		return false;
	vec_each (capture, &slow->collector.calls)
		if (!capture->usages.count)
			return fail(err, ERROR_CORRUPT, "a trace was replaced while it was read");
	slow->explanations = explanations_make(&slow->collector);
	return true;
}

static bool explain_calls(const struct args *args, const char *name, enum format format,
			  struct error *err)
{
	struct slow slow = { .selector = { .name = name, .nested = args->values[FLAG_NESTED] },
			     .min_share = DEFAULT_MIN_SHARE };
	uint32_t top = format == FORMAT_TEXT ? CALLS_IN_TEXT : CALLS_IN_JSON;
	if (!args_count(args, FLAG_TOP, &top, err) ||
	    !args_percent(args, FLAG_MIN_SHARE, &slow.min_share, err))
		return false;
	slow.selector.top = MIN(top, CALL_LIMIT);
	bool done = selector_calls(args, &slow, err) && capture_calls(args, &slow, err);
	if (done && top > CALL_LIMIT && slow.explanations.count == CALL_LIMIT)
		say("warning: at most %s calls are shown", units_count(CALL_LIMIT).text);
	if (done)
		(format == FORMAT_TEXT ? slow_print_text : slow_print_json)(&slow);
	explanations_free(&slow.explanations);
	collector_free(&slow.collector);
	selector_free(&slow.selector);
	input_free(&slow.input);
	return done;
}

static bool run(struct args *args, struct error *err)
{
	enum format format = args_choice(args, FLAG_FORMAT);
	if (args->count && is_trace(args->operands[0])) {
		if (args->count == 2 && !is_trace(args->operands[1]) &&
		    access(args->operands[1], F_OK))
			return fail(
				err, ERROR_USAGE,
				"there is no file %s; a function's name comes before the traces",
				args->operands[1]);
		return rank_functions(args, format, err);
	}
	if (!args->count)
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
