#include "cli/view_facts.h"

#include "reader/endings.h"

enum { COMMAND_LIMIT = 400, STACKS_SHOWN = 100, WINDOWS_SHOWN = 100 };

static void write_processes(struct json *json, const struct trace *trace)
{
	json_array(json, "processes");
	vec_each (process, &trace->processes) {
		bool went_well = ending_is_clean(process) || process->ending == ENDING_RUNNING;
		/* XRay's logs do not say how a process ended. */
		bool known = !trace->foreign_format;
		char *command = xstrndup(process->command ? process->command : "", COMMAND_LIMIT);
		char *ending = ending_describe(process);
		json_object(json, NULL);
		json_uint(json, "pid", process->pid);
		json_bool(json, "failed", known && !went_well);
		json_string(json, "command", command);
		json_string(json, "ending", known ? ending : "");
		json_end(json);
		free(ending);
		free(command);
	}
	json_end(json);
}

static void write_threads(struct json *json, const struct trace *trace)
{
	json_array(json, "threads");
	vec_each (thread, &trace->threads) {
		json_array(json, NULL);
		json_uint(json, NULL, thread->process);
		json_uint(json, NULL, thread->tid);
		json_string(json, NULL, thread->name);
		json_end(json);
	}
	json_end(json);
}

static void write_windows(struct json *json, const struct trace *trace)
{
	json_array(json, "windows");
	for (size_t i = 0; i < MIN(trace->windows.count, WINDOWS_SHOWN); i++) {
		const struct trace_window *window = &trace->windows.items[i];
		json_array(json, NULL);
		json_uint(json, NULL, window->time);
		json_int(json, NULL, (int32_t)window->function);
		json_uint(json, NULL, window->duration);
		json_end(json);
	}
	json_end(json);
}

static void write_open_stacks(struct json *json, const struct replay *replay)
{
	json_array(json, "open_stacks");
	for (size_t i = 0; i < MIN(replay->open_stacks.count, STACKS_SHOWN); i++) {
		const struct open_stack *stack = &replay->open_stacks.items[i];
		json_object(json, NULL);
		json_uint(json, "thread", stack->thread);
		json_uint(json, "depth", stack->depth);
		json_array(json, "frames");
		for (uint32_t at = 0; at < stack->count; at++)
			json_uint_array(json, NULL,
					(uint64_t[]){ stack->functions[at], stack->repeats[at] },
					2);
		json_end(json);
		json_end(json);
	}
	json_end(json);
}

/* Whoever gets the page by mail must be able to tell that it shows only a selection. */
static void write_options(struct json *json, const struct args *args)
{
	json_array(json, "options");
	vec_each (given, &args->given) {
		const struct flag *flag = &args->command->flags[given->flag];
		if (given->flag < INPUT_FROM || given->flag == INPUT_BINARY)
			continue;
		char *text = concat("--", flag->name, flag->value ? " " : NULL, given->value, NULL);
		json_string(json, NULL, text);
		free(text);
	}
	json_end(json);
}

void view_write_facts(struct json *json, const struct args *args, const struct reader *reader)
{
	write_options(json, args);
	json_string(json, "version", FLUORO_VERSION);
	json_uint(json, "events", reader->events);
	json_uint(json, "dropped_events", reader->dropped);
	json_array(json, "warnings");
	vec_each (warning, &reader->warnings)
		json_string(json, NULL, *warning);
	json_end(json);
	json_array(json, "traces");
	vec_each (source, &reader->traces) {
		const struct trace *trace = source->trace;
		json_object(json, NULL);
		json_string(json, "path", trace->path);
		json_uint(json, "events", trace->events_read);
		json_uint(json, "wall_ms", trace->wall_ns / 1000000);
		json_uint(json, "probe_ps", trace->probe_ps);
		write_processes(json, trace);
		write_threads(json, trace);
		write_windows(json, trace);
		write_open_stacks(json, &source->replay);
		json_end(json);
	}
	json_end(json);
}
