#include "export/page/data.h"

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

static void write_facts(struct json *json, const struct reader *reader, const string_vec *options)
{
	json_strings(json, "options", options);
	json_string(json, "version", FLUORO_VERSION);
	json_uint(json, "events", reader->events);
	json_uint(json, "dropped_events", reader->dropped);
	json_strings(json, "warnings", &reader->warnings);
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

static void write_data(const struct reader *reader, const string_vec *options,
		       struct overview *overview, struct output *out)
{
	struct json json = { .out = out, .shows_controls = true };
	byte_vec slices = { 0 };
	json_object(&json, NULL);
	write_facts(&json, reader, options);
	page_write_tables(&json, overview, &reader->catalog);
	page_write_states(&json, overview, reader);
	valued_calls_trim(&overview->valued_calls);
	page_pack_slices(overview, out->pending.count + overview->valued_calls.size, &slices);
	page_write_lanes(&json, overview, &reader->catalog);
	json_end(&json);
	output_write(out, "", 1);
	output_write(out, slices.items, slices.count);
	vec_free(&slices);
}

bool page_make_data(struct reader *reader, const string_vec *options, struct output *out,
		    struct error *err)
{
	struct slowest_calls finder;
	slowest_calls_init(&finder, &reader->thread_count);
	reader->options.filter.sets_doubt_apart = true;
	bool read = reader_read(reader, &finder.sink, err);
	if (read) {
		struct overview overview;
		overview_init(&overview, &finder);
		/* The second pass must see the same calls, so the read filter must not see the
		 * names that were completed at the end of the first. */
		catalog_free(&reader->catalog);
		reader->catalog = (struct catalog){ 0 };
		read = reader_read(reader, &overview.sink, err);
		if (read)
			write_data(reader, options, &overview, out);
		overview_free(&overview);
	}
	slowest_calls_free(&finder);
	return read;
}
