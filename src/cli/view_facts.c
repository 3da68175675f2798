#include "cli/view_facts.h"

#include <inttypes.h>

#include "export/page.h"
#include "reader/endings.h"

enum { COMMAND_LIMIT = 400, STACKS_SHOWN = 100, WINDOWS_SHOWN = 100 };

static void write_processes(FILE *out, const struct trace *trace)
{
	fputs(",\"processes\":[", out);
	vec_each (process, &trace->processes) {
		bool went_well = ending_is_clean(process) || process->ending == ENDING_RUNNING;
		/* XRay's logs do not say how a process ended. */
		bool known = !trace->foreign_format;
		char *command = xstrndup(process->command ? process->command : "", COMMAND_LIMIT);
		char *ending = ending_describe(process);
		fprintf(out, "%s{\"pid\":%u,\"failed\":%s,\"command\":",
			process == trace->processes.items ? "" : ",", process->pid,
			known && !went_well ? "true" : "false");
		page_write_text(out, command);
		fputs(",\"ending\":", out);
		page_write_text(out, known ? ending : "");
		putc('}', out);
		free(ending);
		free(command);
	}
	putc(']', out);
}

static void write_threads(FILE *out, const struct trace *trace)
{
	fputs(",\"threads\":[", out);
	vec_each (thread, &trace->threads) {
		fprintf(out, "%s[%u,%u,", thread == trace->threads.items ? "" : ",",
			thread->process, thread->tid);
		page_write_text(out, thread->name);
		putc(']', out);
	}
	putc(']', out);
}

static void write_windows(FILE *out, const struct trace *trace)
{
	fputs(",\"windows\":[", out);
	for (size_t i = 0; i < MIN(trace->windows.count, WINDOWS_SHOWN); i++) {
		const struct trace_window *window = &trace->windows.items[i];
		fprintf(out, "%s[%" PRIu64 ",%" PRId32 ",%" PRIu64 "]", i ? "," : "", window->time,
			(int32_t)window->function, window->duration);
	}
	putc(']', out);
}

static void write_open_stacks(FILE *out, const struct replay *replay)
{
	fputs(",\"open_stacks\":[", out);
	for (size_t i = 0; i < MIN(replay->open_stacks.count, STACKS_SHOWN); i++) {
		const struct open_stack *stack = &replay->open_stacks.items[i];
		fprintf(out, "%s{\"thread\":%u,\"depth\":%u,\"frames\":[", i ? "," : "",
			stack->thread, stack->depth);
		for (uint32_t at = 0; at < stack->count; at++)
			fprintf(out, "%s[%u,%u]", at ? "," : "", stack->functions[at],
				stack->repeats[at]);
		fputs("]}", out);
	}
	putc(']', out);
}

/* Whoever gets the page by mail must be able to tell that it shows only a selection. */
static void write_options(FILE *out, const struct args *args)
{
	const char *separator = "";
	fputs("\"options\":[", out);
	vec_each (given, &args->given) {
		const struct flag *flag = &args->command->flags[given->flag];
		if (given->flag < INPUT_FROM || given->flag == INPUT_BINARY)
			continue;
		char *text = concat("--", flag->name, flag->value ? " " : NULL, given->value, NULL);
		fputs(separator, out);
		page_write_text(out, text);
		separator = ",";
		free(text);
	}
	fputs("],", out);
}

void view_write_facts(FILE *out, const struct args *args, const struct reader *reader)
{
	write_options(out, args);
	fprintf(out,
		"\"version\":\"" FLUORO_VERSION "\",\"events\":%" PRIu64
		",\"dropped_events\":%" PRIu64 ",\"warnings\":[",
		reader->events, reader->dropped);
	vec_each (warning, &reader->warnings) {
		fputs(warning == reader->warnings.items ? "" : ",", out);
		page_write_text(out, *warning);
	}
	fputs("],\"traces\":[", out);
	vec_each (source, &reader->traces) {
		const struct trace *trace = source->trace;
		fputs(source == reader->traces.items ? "{\"path\":" : ",{\"path\":", out);
		page_write_text(out, trace->path);
		fprintf(out, ",\"events\":%" PRIu64 ",\"wall_ms\":%" PRIu64 ",\"probe_ps\":%u",
			trace->events_read, trace->wall_ns / 1000000, trace->probe_ps);
		write_processes(out, trace);
		write_threads(out, trace);
		write_windows(out, trace);
		write_open_stacks(out, &source->replay);
		putc('}', out);
	}
	putc(']', out);
}
