/* `fluoro record` */
#include "record/record.h"

#include "base/units.h"
#include "cli/command.h"
#include "cli/installed.h"

enum {
	FLAG_OUTPUT,
	/* In the order of enum filter_kind. */
	FLAG_ONLY,
	FLAG_SKIP,
	FLAG_ONLY_LIBRARY,
	FLAG_SKIP_LIBRARY,
	FLAG_EXACT_TAILS,
	FLAG_CALL_SITES,
	FLAG_BUFFER_SIZE
};

static const struct flag flags[] = {
	[FLAG_OUTPUT] = { "output", 'o', "FILE",
			  "Write the trace there (default: " DEFAULT_TRACE ")" },
	[FLAG_ONLY] = { "only", 0, "GLOB",
			"Trace only these functions; repeatable, and @FILE reads a list" },
	[FLAG_SKIP] = { "skip", 0, "GLOB", "Leave these functions out; likewise" },
	[FLAG_ONLY_LIBRARY] = { "only-library", 0, "GLOB",
				"Trace only these programs and libraries" },
	[FLAG_SKIP_LIBRARY] = { "skip-library", 0, "GLOB",
				"Leave these programs and libraries out" },
	[FLAG_EXACT_TAILS] = { "exact-tails", 0, NULL,
			       "See the true end of tail calls into untraced code" },
	[FLAG_CALL_SITES] = { "call-sites", 0, NULL,
			      "Keep where each call came from, and infer hidden frames" },
	[FLAG_BUFFER_SIZE] = { "buffer-size", 0, "SIZE",
			       "Most memory for unwritten events (default and limit: 1G)" },
	{ 0 },
};

static void say_message(const char *message)
{
	say("%s", message);
}

static void summarize(const struct record_result *result, const char *output)
{
	if (result->why_empty) {
		say("%s: %s", result->written ? "no events were recorded" : "no trace was written",
		    result->why_empty);
		return;
	}
	if (result->write_errno)
		say("warning: %s events were dropped: cannot write %s: %s",
		    units_count(result->dropped).text, output, strerror(result->write_errno));
	else if (result->dropped)
		say("warning: %s events were dropped because the buffers were full",
		    units_count(result->dropped).text);
	bool is_default = !strcmp(output, DEFAULT_TRACE);
	double share =
		(double)result->overhead_ns / (double)MAX(result->cpu_ns, result->overhead_ns + 1);
	say("%s events, %s, overhead about %s (%.0f%% of CPU time); next: fluoro report%s%s",
	    units_count(result->events).text, units_size(result->size).text,
	    units_time(result->overhead_ns).text, 100 * share, is_default ? "" : " ",
	    is_default ? "" : output);
}

static bool record(struct args *args, struct filter *filter, struct error *err)
{
	struct record_options options = {
		.output = args->values[FLAG_OUTPUT] ? args->values[FLAG_OUTPUT] : DEFAULT_TRACE,
		.command = args->operands,
		.buffer_size = UINT64_MAX,
		.filter = filter,
		.exact_tails = args->values[FLAG_EXACT_TAILS],
		.call_sites = args->values[FLAG_CALL_SITES],
		.say = say_message,
	};
	if (!args->count)
		return fail(err, ERROR_USAGE, "record needs a program to run");
	if (!args_size(args, FLAG_BUFFER_SIZE, &options.buffer_size, err))
		return false;
	char *runtime = installed_path("lib/libfluoro.so", err);
	if (!runtime)
		return false;
	options.runtime = runtime;
	struct record_result result;
	bool ran = record_run(&options, &result, err);
	if (ran)
		summarize(&result, options.output);
	args->status = result.status;
	free(result.why_empty);
	free(runtime);
	return ran;
}

static bool run(struct args *args, struct error *err)
{
	struct filter filter = { 0 };
	bool read = true;
	vec_each (given, &args->given)
		if (read && given->flag >= FLAG_ONLY && given->flag <= FLAG_SKIP_LIBRARY)
			read = filter_add(&filter, given->flag - FLAG_ONLY, given->value, err);
	bool ran = read && record(args, &filter, err);
	filter_free(&filter);
	return ran;
}

const struct command record_command = {
	.name = "record",
	.operands = "-- PROGRAM [ARGUMENTS...]",
	.summary = "Run a program and record every call",
	.example = "fluoro record -o server.fluoro -- ./server --port 8080",
	.flags = flags,
	.style = OPERANDS_LAST,
	.run = run,
};
