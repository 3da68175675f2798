#include "cli/input.h"

#include <unistd.h>

#include "analysis/profile/estimate.h"
#include "base/escape.h"
#include "base/file.h"
#include "compat/xray/formats/foreign.h"

static bool parse_filter(const struct args *args, struct read_filter *filter, struct error *err)
{
	vec_each (given, &args->given) {
		if (given->flag == INPUT_PID && !is_number(given->value))
			return fail(err, ERROR_USAGE, "--pid takes a process id, not '%s'",
				    given->value);
		/* These four flags are in the order of enum pattern_kind. */
		if (given->flag >= INPUT_THREAD && given->flag <= INPUT_HIDE)
			vec_push(&filter->patterns,
				 (struct read_pattern){ given->flag - INPUT_THREAD,
							.text = given->value });
	}
	filter->compensate = args->values[INPUT_COMPENSATE];
	if (!args_duration(args, INPUT_FROM, &filter->from, err) ||
	    !args_duration(args, INPUT_TO, &filter->to, err) ||
	    !args_duration(args, INPUT_MIN_DURATION, &filter->min_duration, err))
		return false;
	return !args->values[INPUT_TO] || filter->from < filter->to ||
	       fail(err, ERROR_USAGE, "--to must be later than --from");
}

static void show_progress(const struct trace *trace)
{
	if (trace)
		progress_show(trace->events_read, trace->events_expected);
	else
		progress_clear();
}

/* A trace is read out of order, so one that comes through a pipe is first copied to a file. */
static bool take_standard_input(char **path, struct error *err)
{
	static char name[] = "/dev/stdin";
	char buffer[1 << 16];
	*path = name;
	if (lseek(STDIN_FILENO, 0, SEEK_CUR) >= 0)
		return true;
	int copy = file_open_temporary();
	ssize_t size = -1;
	while (copy >= 0 && (size = read(STDIN_FILENO, buffer, sizeof buffer)) > 0 &&
	       write(copy, buffer, (size_t)size) == size) {
	}
	return (!size && dup2(copy, STDIN_FILENO) >= 0) ||
	       fail_os(err, "cannot copy the standard input to %s", file_temporary_folder());
}

bool input_options(const struct args *args, struct reader_options *out, struct error *err)
{
	static char *const default_paths[] = { DEFAULT_TRACE };
	*out = (struct reader_options){ .paths = args->count ? args->operands : default_paths,
					.path_count = MAX(args->count, 1),
					.foreign = &xray_foreign_format,
					.progress = show_progress };
	vec_each (given, &args->given)
		if (given->flag == INPUT_BINARY)
			vec_push(&out->binaries, given->value);
	terminal_keep_whole_names(args->values[INPUT_FULL_NAMES]);
	if (!parse_filter(args, &out->filter, err))
		return false;
	for (size_t i = 0; i < args->count; i++)
		if (!strcmp(args->operands[i], "-") &&
		    !take_standard_input(&args->operands[i], err))
			return false;
	return args->count || !access(DEFAULT_TRACE, F_OK) ||
	       fail(err, ERROR_OS,
		    "there is no " DEFAULT_TRACE " here; name a trace, or make one "
		    "with 'fluoro record -- PROGRAM'");
}

void input_say_warnings(const struct reader *reader)
{
	vec_each (warning, &reader->warnings)
		say("warning: %s", *warning);
}

bool input_read(const struct args *args, struct sink *sink, struct reader *reader,
		struct error *err)
{
	bool read = input_options(args, &reader->options, err) && reader_read(reader, sink, err);
	input_say_warnings(reader);
	return read;
}

bool input_require_activity(const struct reader *reader, struct error *err)
{
	vec_each (source, &reader->traces)
		if (!source->trace->activity)
			return fail(
				err, ERROR_CORRUPT,
				"%s does not say when its threads ran and waited; 'fluoro record' "
				"keeps that, but FLUORO_OUTPUT and XRay do not",
				source->trace->path);
	return true;
}

static void warn_of_states(const struct tree *tree, const struct reader *reader)
{
	struct state_times all = { 0 };
	uint64_t whole = 0;
	vec_each (states, &tree->states)
		state_times_merge(&all, states);
	vec_each (node, &tree->nodes)
		whole += node->self;
	all = state_times_of(all, whole);
	if (!state_times_are_known(&all))
		say("warning: %s are left out, in which the threads' states were not recorded",
		    units_time(all.ns[STATE_UNKNOWN]).text);
	if (reader_presumed_running(reader))
		say("warning: recorded without perf events, so waits under 10 ms may count as "
		    "running");
}

bool input_read_tree(const struct args *args, struct tree *tree, bool estimates,
		     struct reader *reader, struct error *err)
{
	struct estimator estimator;
	struct sink *estimating = estimator_init(&estimator, tree, reader);
	/* A sample is too short to tell where the waiting is. */
	estimates &= tree->weight == WEIGHT_TIME || tree->weight == WEIGHT_CPU;
	bool read = input_read(args, estimates ? estimating : &tree->sink, reader, err) &&
		    (!tree->sink.spent || input_require_activity(reader, err));
	if (read && tree->sink.spent)
		warn_of_states(tree, reader);
	estimator_finish(&estimator);
	if (!read)
		return false;
	if (tree->overflowed)
		say("warning: the calls take more than %d different paths; the time of later ones "
		    "is shown in their callers (--max-depth avoids this)",
		    TREE_NODE_LIMIT);
	tree_finish(tree);
	return true;
}

void input_print_json(struct json *json, const struct reader *reader)
{
	json_uint(json, "events", reader->events);
	json_uint(json, "dropped_events", reader->dropped);
	json_uint(json, "resolution_ns", reader->catalog.resolution);
	json_strings(json, "warnings", &reader->warnings);
}

void input_print_thread_json(struct json *json, struct thread_origin origin)
{
	json_uint(json, "pid", origin.process->pid);
	json_uint(json, "thread", origin.thread->tid);
	json_string(json, "thread_name", origin.thread->name);
}

void input_print_mark_json(struct json *json, const struct mark *mark)
{
	static const char *const mark_kinds[] = {
		[MARK_ARGUMENT] = "argument",     [MARK_CUSTOM] = "custom",
		[MARK_TYPED] = "typed",           [MARK_INSTANT] = "mark",
		[MARK_SPAN_BEGIN] = "span_begin", [MARK_SPAN_END] = "span_end"
	};
	char *text = escape_bytes(mark->bytes, mark->size, "");
	json_string(json, "kind", mark_kinds[mark->kind]);
	json_uint(json, "time_ns", mark->time);
	json_uint(json, "value", mark->value);
	json_string(json, "text", text);
	free(text);
}
