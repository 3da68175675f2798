#include "cli/calls/calls.h"

#include <signal.h>
#include <unistd.h>

enum { FLAG_FORMAT, FLAG_MAX_DEPTH, FLAG_NO_FOLD };

static const flag_table flags = {
	[FLAG_FORMAT] = { "format", 'f', "text|json", "How to print it (default: text)" },
	[FLAG_MAX_DEPTH] = { "max-depth", 'd', "N", "Leave out deeper calls" },
	[FLAG_NO_FOLD] = { "no-fold", 0, NULL, "Show every call of a run of equal ones" },
	INPUT_FLAGS,
};

/* Whoever closes the pipe has seen all that they wanted. */
static void end_quietly(int signal)
{
	(void)signal;
	_exit(EXIT_SUCCESS);
}

void calls_check_progress(struct reader *reader, struct output *out)
{
	if (unlikely(out->failure.kind))
		vec_last(&reader->traces)->replay.stopped = true;
}

static bool run(struct args *args, struct error *err)
{
	struct calls_options options = { UINT32_MAX, !args->values[FLAG_NO_FOLD] };
	struct reader reader = { 0 };
	if (args->count > 1)
		return fail(err, ERROR_USAGE, "calls lists one trace at a time");
	bool read = args_count(args, FLAG_MAX_DEPTH, &options.max_depth, err) &&
		    input_options(args, &reader.options, err);
	reader.options.in_order = true;
	reader.options.progress = NULL;
	signal(SIGPIPE, end_quietly);
	read = read && (args_choice(args, FLAG_FORMAT) == FORMAT_JSON
				? calls_print_json
				: calls_print_text)(&reader, options, err);
	input_say_warnings(&reader);
	reader_free(&reader);
	return read;
}

const struct command calls_command = {
	.name = "calls",
	.operands = "[TRACE]",
	.summary = "List the calls in order, with their arguments and results",
	.example = "fluoro calls --function handle_request --min-duration 1ms",
	.flags = flags,
	.run = run,
};
