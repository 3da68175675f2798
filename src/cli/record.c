/* `fluoro record`: turns the flags into the recorder's options, and sums the recording up. */
#include "record/record.h"

#include "cli/command.h"
#include "cli/installed.h"

enum {
	FLAG_OUTPUT,
	FLAG_PID,
	FLAG_DELAY,
	FLAG_DURATION,
	FLAG_MAX_SIZE,
	FLAG_PAUSED,
	FLAG_PATCH,
	FLAG_PATCH_LIBRARY,
	FLAG_LIBRARY_CALLS,
	/* In the order of enum filter_kind. */
	FLAG_ONLY,
	FLAG_SKIP,
	FLAG_ONLY_LIBRARY,
	FLAG_SKIP_LIBRARY,
	FLAG_ONLY_FILE,
	FLAG_SKIP_FILE,
	FLAG_MIN_DURATION,
	FLAG_MAX_DEPTH,
	FLAG_OVERHEAD,
	FLAG_RESOLUTION,
	FLAG_RING,
	FLAG_TRIGGER,
	FLAG_KEEP,
	FLAG_ARGS,
	FLAG_CALL_SITES,
	FLAG_SAMPLE_RATE,
	FLAG_NO_EXACT_TAILS,
	FLAG_EXACT_TAILS,
	FLAG_BUFFER_SIZE,
	FLAG_IGNORE_SECCOMP,
};

enum {
	DEFAULT_RING_SIZE = 16 << 20,
	SMALLEST_RING = 4096,
	SMALLEST_MAX_SIZE = 64 << 10,
	NOTICEABLE_OVERHEAD_NS = 100 * 1000 * 1000
};
/* The default is prime, so that samples do not keep step with a program's timers. */
enum { DEFAULT_SAMPLE_RATE = 997, HIGHEST_SAMPLE_RATE = 20000 };

static const flag_table flags = {
	[FLAG_OUTPUT] = { "output", 'o', "FILE",
			  "Default: " DEFAULT_TRACE "; %p is the pid, and - the standard output" },
	[FLAG_PID] = { "pid", 'p', "PID", "Attach to this running process, and leave it running" },
	[FLAG_DELAY] = { "delay", 0, "TIME", "Leave out this much of the start" },
	[FLAG_DURATION] = { "duration", 0, "TIME", "Stop recording after this long, such as 2s" },
	[FLAG_MAX_SIZE] = { "max-size", 0, "SIZE",
			    "Stop recording when the trace is this large, such as 500M" },
	[FLAG_PAUSED] = { "paused", 0, NULL,
			  "Record nothing until the program calls fluoro_start()" },
	[FLAG_PATCH] = { "patch", 0, NULL,
			 "Also trace the program's functions that have no sleds" },
	[FLAG_PATCH_LIBRARY] = { "patch-library", 0, "GLOB",
				 "The same for these libraries; repeatable" },
	[FLAG_LIBRARY_CALLS] = { "library-calls", 0, NULL,
				 "Also trace the library functions that traced code imports" },
	[FLAG_ONLY] = { "only", 0, "GLOB",
			"Trace only these functions; repeatable, and @FILE reads a list" },
	[FLAG_SKIP] = { "skip", 0, "GLOB", "Leave these functions out; likewise" },
	[FLAG_ONLY_LIBRARY] = { "only-library", 0, "GLOB",
				"Trace only these programs and libraries" },
	[FLAG_SKIP_LIBRARY] = { "skip-library", 0, "GLOB",
				"Leave these programs and libraries out" },
	[FLAG_ONLY_FILE] = { "only-file", 0, "GLOB",
			     "Trace only the functions of these source files" },
	[FLAG_SKIP_FILE] = { "skip-file", 0, "GLOB",
			     "Leave the functions of these source files out" },
	[FLAG_MIN_DURATION] = { "min-duration", 0, "TIME", "Leave out calls that are shorter" },
	[FLAG_MAX_DEPTH] = { "max-depth", 0, "N", "Leave out calls that are deeper" },
	[FLAG_OVERHEAD] = { "overhead", 0, "PERCENT",
			    "Drop short, frequent functions to stay within this slowdown" },
	[FLAG_RESOLUTION] = { "resolution", 0, "TIME",
			      "Keep every call at less cost, with times only this fine, such "
			      "as 50us" },
	[FLAG_RING] = { "ring", 0, "SIZE",
			"Keep only the latest SIZE bytes of each thread, and save windows" },
	[FLAG_TRIGGER] = { "trigger", 0, "NAME>TIME",
			   "Save a window after such a call; repeatable (default ring: 16M)" },
	[FLAG_KEEP] = { "keep", 0, "N", "Keep only the windows of each trigger's N slowest calls" },
	[FLAG_ARGS] = { "args", 0, "GLOB[@EXPR,...]",
			"Record all arguments and the result, or these values; repeatable" },
	[FLAG_CALL_SITES] = { "call-sites", 0, NULL,
			      "Keep where each call came from, and infer hidden frames" },
	[FLAG_SAMPLE_RATE] = { "sample-rate", 0, "HZ",
			       "Sample running threads this often; 0 for never (default: 997)" },
	[FLAG_NO_EXACT_TAILS] = { "no-exact-tails", 0, NULL,
				  "Never replace a return address; some ends are then unseen" },
	[FLAG_EXACT_TAILS] = { "exact-tails", 0, NULL,
			       "See the true end of tail calls into untraced code (the default)" },
	[FLAG_BUFFER_SIZE] = { "buffer-size", 0, "SIZE",
			       "Most memory for unwritten events (default: 1G)" },
	[FLAG_IGNORE_SECCOMP] = { "ignore-seccomp", 0, NULL,
				  "Attach although the process filters its system calls" },
};

static void say_message(const char *message)
{
	say("%s", message);
}

static void summarize(const struct record_result *result, const struct record_options *options)
{
	const char *output = result->path ? result->path : options->output;
	if (!strcmp(output, "-"))
		output = "FILE";
	bool is_default = !strcmp(output, DEFAULT_TRACE);
	if (result->recorded_itself) {
		say("next: fluoro report%s%s", is_default ? "" : " ", is_default ? "" : output);
		return;
	}
	if (result->why_empty) {
		say("no events were recorded: %s", result->why_empty);
		if (result->moved_to)
			say("the earlier trace is now %s", result->moved_to);
		return;
	}
	if (result->write_errno)
		say("warning: %s events were dropped: cannot write %s: %s",
		    units_count(result->dropped).text, output, strerror(result->write_errno));
	else if (result->dropped)
		say("warning: %s events were dropped because the buffers were full",
		    units_count(result->dropped).text);
	if (!options->resolution_ns && result->overhead_ns >= NOTICEABLE_OVERHEAD_NS &&
	    result->cpu_ns && result->overhead_ns > result->cpu_ns / 2)
		say("tracing more than doubled the program's time; --resolution 50us keeps every "
		    "call at less cost");
	char cost[64], dropped[64] = "";
	if (options->pid)
		snprintf(cost, sizeof cost, "and stopped for under %s",
			 units_time(result->stop_ns).text);
	else
		snprintf(cost, sizeof cost, "%.0f%% of CPU time",
			 percent_of(result->overhead_ns,
				    MAX(result->cpu_ns, result->overhead_ns + 1)));
	if (result->functions_dropped)
		snprintf(dropped, sizeof dropped, ", %s function%s dropped",
			 units_count(result->functions_dropped).text,
			 plural(result->functions_dropped));
	say("%s events, %s, overhead about %s (%s)%s; next: fluoro %s%s%s",
	    units_count(result->events).text, units_size(result->size).text,
	    units_time(result->overhead_ns).text, cost, dropped,
	    options->triggers.count ? "slow" : "report", is_default ? "" : " ",
	    is_default ? "" : output);
}

/* Splits NAME>TIME at the last '>', since a C++ name can contain one too. */
static bool add_trigger(struct record_options *options, const char *text, struct error *err)
{
	const char *sign = strrchr(text, '>');
	struct trigger trigger;
	size_t length = sign ? (size_t)(sign - text) : 0;
	while (length && text[length - 1] == ' ')
		length--;
	if (!length || !units_parse_time(sign + 1 + strspn(sign + 1, " "), &trigger.ns))
		return fail(err, ERROR_USAGE,
			    "--trigger takes a function and a time, in quotes, such as "
			    "'handle>5ms'; not '%s'",
			    text);
	trigger.glob = xstrndup(text, length);
	vec_push(&options->triggers, trigger);
	return true;
}

static bool read_repeated(const struct args *args, struct record_options *options,
			  struct error *err)
{
	vec_each (given, &args->given) {
		if (given->flag >= FLAG_ONLY && given->flag <= FLAG_SKIP_FILE &&
		    !filter_add(options->filter, given->flag - FLAG_ONLY, given->value, err))
			return false;
		if (given->flag == FLAG_PATCH_LIBRARY &&
		    !filter_add(options->patched_libraries, FILTER_ONLY_LIBRARY, given->value, err))
			return false;
		if (given->flag == FLAG_TRIGGER && !add_trigger(options, given->value, err))
			return false;
		if (given->flag != FLAG_ARGS)
			continue;
		vec_extend(&options->args, options->args.count + 1);
		if (!args_spec_parse(given->value, vec_last(&options->args), err))
			return false;
	}
	return true;
}

static bool read_values(const struct args *args, struct record_options *options, struct error *err)
{
	options->ring_size = options->triggers.count ? DEFAULT_RING_SIZE : 0;
	options->sample_rate = DEFAULT_SAMPLE_RATE;
	bool read = (!args->values[FLAG_PID] ||
		     pid_parse(args->values[FLAG_PID], &options->pid, err)) &&
		    args_duration(args, FLAG_DURATION, &options->duration_ns, err) &&
		    args_duration(args, FLAG_DELAY, &options->delay_ns, err) &&
		    args_size(args, FLAG_MAX_SIZE, &options->max_size, err) &&
		    args_share(args, FLAG_OVERHEAD, &options->budget, err) &&
		    args_duration(args, FLAG_RESOLUTION, &options->resolution_ns, err) &&
		    args_duration(args, FLAG_MIN_DURATION, &options->min_duration_ns, err) &&
		    args_count(args, FLAG_MAX_DEPTH, &options->max_depth, err) &&
		    args_size(args, FLAG_RING, &options->ring_size, err) &&
		    args_count(args, FLAG_SAMPLE_RATE, &options->sample_rate, err) &&
		    args_count(args, FLAG_KEEP, &options->keep, err) &&
		    args_size(args, FLAG_BUFFER_SIZE, &options->buffer_size, err);
	options->budget /= 100;
	/* For no limit, args_count gives UINT32_MAX and the recorder wants 0. */
	options->max_depth %= UINT32_MAX;
	options->keep %= UINT32_MAX;
	options->sample_rate %= UINT32_MAX;
	return read;
}

static const char *find_conflict(const struct args *args, const struct record_options *options)
{
	if (!args->count == !options->pid)
		return args->count ? "record takes a program to run or -p PID, not both"
				   : "record needs a program to run, or -p PID";
	if (args->values[FLAG_EXACT_TAILS] && args->values[FLAG_NO_EXACT_TAILS])
		return "give --exact-tails or --no-exact-tails, not both";
	if (args->values[FLAG_DURATION] && !options->duration_ns)
		return "--duration must be more than 0";
	if (args->values[FLAG_OVERHEAD] && options->budget <= 0)
		return "--overhead must be more than 0%";
	if (args->values[FLAG_RESOLUTION] && (options->resolution_ns < FINEST_RESOLUTION_NS ||
					      options->resolution_ns > COARSEST_RESOLUTION_NS))
		return "--resolution must be from 10us to 100ms";
	if (options->min_duration_ns && options->min_duration_ns < options->resolution_ns)
		return "--min-duration cannot be finer than --resolution";
	if (options->sample_rate > HIGHEST_SAMPLE_RATE)
		return "--sample-rate must be at most 20000";
	if (options->max_size && options->max_size < SMALLEST_MAX_SIZE)
		return "--max-size must be at least 64K";
	if (args->values[FLAG_RING] && options->ring_size < SMALLEST_RING)
		return "--ring must be at least 4K; an event takes 16 bytes";
	return args->values[FLAG_KEEP] && !options->triggers.count
		       ? "--keep ranks the windows of a --trigger, and there is none"
		       : NULL;
}

static bool record(struct args *args, struct record_options *options, struct error *err)
{
	const char *conflict = find_conflict(args, options);
	if (conflict)
		return fail(err, ERROR_USAGE, "%s", conflict);
	char *runtime = installed_path("lib/libfluoro.so", err);
	if (!runtime)
		return false;
	options->runtime = runtime;
	struct record_result result;
	bool ran = record_run(options, &result, err);
	if (ran)
		summarize(&result, options);
	args->status = result.status;
	free(result.path);
	free(result.why_empty);
	free(result.moved_to);
	free(runtime);
	return ran;
}

static bool run(struct args *args, struct error *err)
{
	struct filter filter = { 0 }, patched_libraries = { 0 };
	struct record_options options = {
		.output = args->values[FLAG_OUTPUT] ? args->values[FLAG_OUTPUT] : DEFAULT_TRACE,
		.command = args->operands,
		.ignore_seccomp = args->values[FLAG_IGNORE_SECCOMP],
		.filter = &filter,
		.patched_libraries = &patched_libraries,
		.patch = args->values[FLAG_PATCH],
		.library_calls = args->values[FLAG_LIBRARY_CALLS],
		.no_exact_tails = args->values[FLAG_NO_EXACT_TAILS],
		.call_sites = args->values[FLAG_CALL_SITES],
		.paused = args->values[FLAG_PAUSED],
		.say = say_message,
	};
	bool ran = read_repeated(args, &options, err) && read_values(args, &options, err) &&
		   record(args, &options, err);
	vec_each (trigger, &options.triggers)
		free(trigger->glob);
	vec_free(&options.triggers);
	vec_each (spec, &options.args)
		args_spec_free(spec);
	vec_free(&options.args);
	filter_free(&filter);
	filter_free(&patched_libraries);
	return ran;
}

const struct command record_command = {
	.name = "record",
	.operands = "-- PROGRAM [ARGUMENTS...], or -p PID",
	.summary = "Record every call of a program, or of a running process",
	.example = "fluoro record -o server.fluoro -- ./server --port 8080",
	.flags = flags,
	.headings = { [FLAG_OUTPUT] = "When to record, and where to", [FLAG_PATCH] = "Code without sleds", [FLAG_ONLY] = "Which calls to keep", [FLAG_OVERHEAD] = "Lower cost", [FLAG_RING] = "Flight recorder", [FLAG_ARGS] = "More detail", [FLAG_NO_EXACT_TAILS] = "Rarely needed", },
	.style = OPERANDS_LAST,
	.run = run,
};
