#include "cli/input.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/terminal.h"
#include "object/enrich.h"

static void show_progress(const struct trace *trace)
{
	progress_show(trace->events_read, trace->events_expected);
}

/* A program that records itself cannot read debug information; its binary may be at hand. */
static void add_debug_facts(struct catalog *catalog, size_t first)
{
	struct enricher enricher = { 0 };
	for (size_t i = first; i < catalog->functions.count; i++) {
		struct function *function = &catalog->functions.items[i];
		struct debug_facts facts = enricher_look_up(&enricher, function->object,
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
	enricher_free(&enricher);
}

static bool read_trace(const char *path, bool one_of_many, struct sink *sink, struct input *input,
		       struct error *err)
{
	size_t first_function = input->catalog.functions.count;
	struct trace *trace = trace_open(path, &input->catalog, err);
	if (!trace)
		return false;
	vec_push(&input->traces,
		 (struct input_trace){ trace, { .progress = show_progress }, input->thread_count });
	bool read = calls_replay(trace, sink, &vec_last(&input->traces)->replay, err);
	progress_clear();
	if (!read)
		return false;
	if (trace->flags & TRACE_SELF_RECORDED)
		add_debug_facts(&input->catalog, first_function);
	if (!trace->events_read)
		trace_warn(trace, "the trace holds no events");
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
	if (!args->count && access(DEFAULT_TRACE, F_OK))
		return fail(err, ERROR_OS,
			    "there is no " DEFAULT_TRACE " here; name a trace, or make one "
			    "with 'fluoro record -- PROGRAM'");
	for (size_t i = 0; i < MAX(args->count, 1); i++)
		if (!read_trace(args->count ? args->operands[i] : DEFAULT_TRACE, args->count > 1,
				sink, input, err))
			return false;
	warn_of_unnamed(input);
	vec_each (warning, &input->warnings)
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
	vec_free(&input->traces);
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
