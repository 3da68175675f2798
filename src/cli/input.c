#include "cli/input.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/terminal.h"
#include "compat/xray/formats/log.h"
#include "compat/xray/maps/names.h"

struct input_namer {
	struct xray_namer namer;
	struct xray_names names;
	struct catalog *catalog;
	VEC(int32_t) ids; /* by function */
};

static uint32_t add_named_function(struct xray_namer *base, int32_t id)
{
	struct input_namer *namer = (struct input_namer *)base;
	struct xray_names *names = &namer->names;
	struct function function = { 0 };
	if (xray_names_address(names, id, &function.address)) {
		struct location location = symbols_locate(names->symbols, function.address);
		function.name = symbols_name(names->symbols, function.address);
		function.object = names->sites.binary.path;
		function.build_id = names->build_id;
		function.file = location.file;
		function.line = location.line;
	}
	function.named = function.name;
	if (!function.named)
		function.name = function.object
					? xasprintf("%s+0x%" PRIx64, lbasename(function.object),
						    function.address)
					: xasprintf("#%d", id);
	uint32_t index = catalog_add(namer->catalog, &function);
	vec_extend(&namer->ids, (size_t)index + 1);
	namer->ids.items[index] = id;
	free(function.name);
	free(function.file);
	return index;
}

static bool tail_reaches(struct xray_namer *base, uint32_t from, uint32_t to)
{
	struct input_namer *namer = (struct input_namer *)base;
	return xray_names_tail_reaches(&namer->names, namer->ids.items[from], namer->ids.items[to]);
}

static bool open_binary(const struct args *args, struct input *input, struct error *err)
{
	const char *path = NULL;
	for (size_t i = 0; args->command->flags && args->command->flags[i].name; i++)
		path = args->command->flags[i].letter == 'm' ? args->values[i] : path;
	struct input_namer namer = { { add_named_function, tail_reaches },
				     .catalog = &input->catalog };
	if (path && xray_names_open(path, &namer.names, err))
		input->namer = xmemdup(&namer, sizeof namer, sizeof namer);
	return !path || input->namer;
}

static void check_binary(struct input_namer *namer, struct trace *trace)
{
	if (!namer) {
		trace_warn(trace,
			   "an XRay log has no names; -m BINARY takes them from the program");
		return;
	}
	struct xray_names *names = &namer->names;
	if (names->id_out_of_range)
		trace_warn(trace,
			   "%s cannot have written this log, so the names are wrong: the log calls "
			   "function %d, and it has only %zu",
			   names->sites.binary.path, names->id_out_of_range,
			   names->sites.functions.count);
	else if (names->id_without_tail)
		trace_warn(trace,
			   "%s cannot have written this log, so the names are wrong: the log has a "
			   "tail call in function %d, which makes none",
			   names->sites.binary.path, names->id_without_tail);
	names->id_out_of_range = names->id_without_tail = 0;
}

static void show_progress(const struct trace *trace)
{
	progress_show(trace->events_read, trace->events_expected);
}

/* A program that records itself cannot read debug information, and a recorder does so only at the
 * end. The binary may be at hand. */
void input_complete_names(struct input *input)
{
	const struct trace *trace = vec_last(&input->traces)->trace;
	if (trace->foreign_format ||
	    (trace->flags & (TRACE_SELF_RECORDED | TRACE_FINISHED)) == TRACE_FINISHED)
		input->completed = input->catalog.functions.count;
	while (input->completed < input->catalog.functions.count) {
		struct function *function = &input->catalog.functions.items[input->completed++];
		struct debug_facts facts = enricher_look_up(&input->enricher, function->object,
							    function->build_id, function->address);
		if (facts.location.file) {
			free(function->file);
			function->file = facts.location.file;
			function->line = facts.location.line;
		}
		if (facts.name && !function->named) {
			free(function->name);
			function->name = facts.name;
			function->named = true;
		} else {
			free(facts.name);
		}
	}
}

static bool read_trace(const char *path, bool one_of_many, struct sink *sink, struct input *input,
		       struct error *err)
{
	struct trace *trace = xray_open_any(path, &input->catalog,
					    input->namer ? &input->namer->namer : NULL, err);
	if (!trace)
		return false;
	vec_push(&input->traces,
		 (struct input_trace){ trace, { .progress = show_progress }, input->thread_count });
	bool read =
		choice_replay(&input->choice, trace, sink, &vec_last(&input->traces)->replay, err);
	progress_clear();
	if (!read)
		return false;
	if (trace->foreign_format)
		check_binary(input->namer, trace);
	input_complete_names(input);
	if (!trace->events_read)
		trace_warn(trace, "%s holds no events",
			   input->choice.from || input->choice.to != UINT64_MAX
				   ? "that part of the trace"
				   : "the trace");
	input->thread_count += (uint32_t)trace->threads.count;
	input->events += trace->events_read;
	input->dropped += trace->events_dropped;
	vec_each (warning, &trace->warnings)
		vec_push(&input->warnings,
			 one_of_many ? concat(path, ": ", *warning, NULL) : xstrdup(*warning));
	return true;
}

static void warn_of_unnamed(struct input *input)
{
	vec_each (function, &input->catalog.functions) {
		if (!function->named && *function->object) {
			vec_push(&input->warnings, xasprintf("functions of %s are shown by "
							     "address: it is stripped, and no "
							     "separate debug file was found",
							     function->object));
			return;
		}
	}
}

bool input_read(const struct args *args, struct sink *sink, struct input *input, struct error *err)
{
	if (!choice_parse(args, &input->choice, err))
		return false;
	if (!args->count && access(DEFAULT_TRACE, F_OK))
		return fail(err, ERROR_OS,
			    "there is no " DEFAULT_TRACE " here; name a trace, or make one "
			    "with 'fluoro record -- PROGRAM'");
	if (!open_binary(args, input, err))
		return false;
	for (size_t i = 0; i < MAX(args->count, 1); i++)
		if (!read_trace(args->count ? args->operands[i] : DEFAULT_TRACE, args->count > 1,
				sink, input, err))
			return false;
	warn_of_unnamed(input);
	choice_complain(&input->choice, &input->warnings);
	vec_each (warning, &input->warnings)
		if (!input->quiet)
			say("warning: %s", *warning);
	return true;
}

const struct trace_thread *input_thread(const struct input *input, uint32_t number,
					const struct trace_process **process)
{
	const struct input_trace *source = vec_last(&input->traces);
	while (number < source->first_thread)
		source--;
	const struct trace_thread *thread =
		&source->trace->threads.items[number - source->first_thread];
	*process = &source->trace->processes.items[thread->process];
	return thread;
}

void input_free(struct input *input)
{
	vec_each (source, &input->traces) {
		trace_close(source->trace);
		vec_free(&source->replay.open_stacks);
	}
	if (input->namer) {
		xray_names_close(&input->namer->names);
		vec_free(&input->namer->ids);
		free(input->namer);
	}
	enricher_free(&input->enricher);
	vec_free(&input->traces);
	choice_free(&input->choice);
	strings_free(&input->warnings);
	catalog_free(&input->catalog);
}

void input_print_json(const struct input *input)
{
	printf("  \"events\": %" PRIu64 ",\n  \"dropped_events\": %" PRIu64 ",\n  \"warnings\": [",
	       input->events, input->dropped);
	vec_each (warning, &input->warnings) {
		fputs(warning == input->warnings.items ? "" : ", ", stdout);
		escape_json(stdout, *warning);
	}
	putchar(']');
}
