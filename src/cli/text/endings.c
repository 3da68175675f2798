#include "cli/text/endings.h"

#include "base/escape.h"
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

static void print_stacks(const struct reader_trace *source, uint32_t process)
{
	size_t count = 0;
	vec_each (stack, &source->replay.open_stacks) {
		const struct trace_thread *thread = &source->trace->threads.items[stack->thread];
		if (thread->process != process || count++ >= THREADS_SHOWN)
			continue;
		print_line("  Thread %u (%s) was in:", thread->tid, thread->name);
		print_frames(source->trace->catalog, stack);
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
			print_stacks(source, (uint32_t)(process - source->trace->processes.items));
			free(ending);
		}
	}
	if (count > PROCESSES_SHOWN)
		printf("... and %zu more processes; 'fluoro info' lists all\n",
		       count - PROCESSES_SHOWN);
}

static void print_process_json(struct json *json, const struct trace_process *process)
{
	static const char *const kinds[] = { "unknown", "exit", "signal", "exec", "running" };
	char *ending = ending_describe(process);
	json_object(json, NULL);
	json_uint(json, "pid", process->pid);
	json_string(json, "command", process->command ? process->command : "");
	json_string(json, "ending", kinds[process->ending]);
	json_int(json, "code", process->code);
	json_string(json, "description", ending);
	json_end(json);
	free(ending);
}

static void print_stack_json(struct json *json, const struct trace *trace,
			     const struct open_stack *stack)
{
	const struct trace_thread *thread = &trace->threads.items[stack->thread];
	json_object(json, NULL);
	json_uint(json, "pid", trace->processes.items[thread->process].pid);
	json_uint(json, "thread", thread->tid);
	json_uint(json, "depth", stack->depth);
	json_array(json, "frames");
	for (uint32_t i = 0; i < stack->count; i++) {
		json_object(json, NULL);
		json_string(json, "name", catalog_name(trace->catalog, stack->functions[i]));
		json_uint(json, "repeats", stack->repeats[i]);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

void endings_print_json(struct json *json, const struct reader *reader)
{
	json_array(json, "processes");
	vec_each (source, &reader->traces)
		vec_each (process, &source->trace->processes)
			print_process_json(json, process);
	json_end(json);
	json_array(json, "open_stacks");
	vec_each (source, &reader->traces)
		vec_each (stack, &source->replay.open_stacks)
			print_stack_json(json, source->trace, stack);
	json_end(json);
}
