#include "cli/endings.h"

#include "base/escape.h"
#include "base/units.h"
#include "cli/terminal.h"
#include "reader/endings.h"

enum { PROCESSES_SHOWN = 10, THREADS_SHOWN = 16 };

static void print_frames(const struct catalog *catalog, const struct open_stack *stack)
{
	uint32_t left = stack->depth;
	for (uint32_t at = 0; at < stack->count; left -= stack->repeats[at++]) {
		const struct function *function = &catalog->functions.items[stack->functions[at]];
		fputs("    ", stdout);
		terminal_print_name(function->name, terminal_width() * 2 / 3);
		if (*function->file) {
			printf("  %s", terminal_style(STYLE_DIM));
			escape_print(stdout, lbasename(function->file));
			printf(":%u%s", function->line, terminal_style(STYLE_PLAIN));
		}
		if (stack->repeats[at] > 1)
			printf("  (%s times)", units_count(stack->repeats[at]).text);
		putchar('\n');
	}
	if (left)
		printf("    ... and %s outer calls\n", units_count(left).text);
}

static void print_stacks(const struct reader *reader, const struct reader_trace *source,
			 uint32_t process)
{
	size_t count = 0;
	vec_each (stack, &source->replay.open_stacks) {
		const struct trace_thread *thread = &source->trace->threads.items[stack->thread];
		if (thread->process != process || count++ >= THREADS_SHOWN)
			continue;
		printf("  Thread %u (", thread->tid);
		escape_print(stdout, thread->name);
		puts(") was in:");
		print_frames(&reader->catalog, stack);
	}
	if (count > THREADS_SHOWN)
		printf("  ... and %zu more threads; --format json lists all\n",
		       count - THREADS_SHOWN);
}

void endings_print_text(const struct reader *reader)
{
	size_t count = 0;
	vec_each (source, &reader->traces) {
		const struct trace_process *first = source->trace->processes.items;
		vec_each (process, &source->trace->processes)
			first = process->start < first->start ? process : first;
		vec_each (process, &source->trace->processes) {
			bool went_well = ending_is_clean(process);
			if ((went_well && process != first) || count++ >= PROCESSES_SHOWN)
				continue;
			char *ending = ending_describe(process);
			printf("%sProcess %u (",
			       terminal_style(went_well ? STYLE_PLAIN : STYLE_NOTICE),
			       process->pid);
			terminal_print_name(process->command ? process->command : "?", 60);
			printf(") %s.%s\n", ending, terminal_style(STYLE_PLAIN));
			print_stacks(reader, source,
				     (uint32_t)(process - source->trace->processes.items));
			free(ending);
		}
	}
	if (count > PROCESSES_SHOWN)
		printf("... and %zu more processes; 'fluoro info' lists all\n",
		       count - PROCESSES_SHOWN);
}

static void print_process_json(const struct trace_process *process)
{
	static const char *const kinds[] = { "unknown", "exit", "signal", "exec", "running" };
	char *ending = ending_describe(process);
	printf("\n    {\"pid\": %u, \"command\": ", process->pid);
	escape_json(stdout, process->command ? process->command : "");
	printf(", \"ending\": \"%s\", \"code\": %d, \"description\": \"%s\"}",
	       kinds[process->ending], process->code, ending);
	free(ending);
}

static void print_stack_json(const struct reader *reader, const struct trace *trace,
			     const struct open_stack *stack)
{
	const struct trace_thread *thread = &trace->threads.items[stack->thread];
	printf("\n    {\"pid\": %u, \"thread\": %u, \"depth\": %u, \"frames\": [",
	       trace->processes.items[thread->process].pid, thread->tid, stack->depth);
	for (uint32_t i = 0; i < stack->count; i++) {
		printf("%s{\"name\": ", i ? ", " : "");
		escape_json(stdout, catalog_name(&reader->catalog, stack->functions[i]));
		printf(", \"repeats\": %u}", stack->repeats[i]);
	}
	fputs("]}", stdout);
}

void endings_print_json(const struct reader *reader)
{
	size_t count = 0;
	fputs("  \"processes\": [", stdout);
	vec_each (source, &reader->traces) {
		vec_each (process, &source->trace->processes) {
			fputs(count++ ? "," : "", stdout);
			print_process_json(process);
		}
	}
	count = 0;
	fputs("\n  ],\n  \"open_stacks\": [", stdout);
	vec_each (source, &reader->traces) {
		vec_each (stack, &source->replay.open_stacks) {
			fputs(count++ ? "," : "", stdout);
			print_stack_json(reader, source->trace, stack);
		}
	}
	fputs("\n  ]", stdout);
}
