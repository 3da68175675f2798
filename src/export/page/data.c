#include "export/page/data.h"

#include <malloc.h>

#include "analysis/overview/explained.h"
#include "reader/endings.h"
#include "reader/gaps.h"

enum { COMMAND_LIMIT = 400, STACKS_SHOWN = 100, WINDOWS_SHOWN = 1000, GAP_LIMIT = 50000 };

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
		json_uint(json, "start", process->start);
		json_uint(json, "end", process->end);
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
		json_int(json, NULL, (int64_t)thread->forked_by - 1);
		json_uint(json, NULL, thread->end);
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

static void write_gaps(struct json *json, const char *key, const struct trace *trace,
		       enum gap_kind kind)
{
	trace_gap_vec gaps = trace_gaps(trace, kind);
	json_array(json, key);
	for (size_t i = 0; i < MIN(gaps.count, GAP_LIMIT); i++) {
		const struct trace_gap *gap = &gaps.items[i];
		uint64_t fields[] = { gap->owner, gap->from, gap->to, gap->by_filter };
		json_uint_array(json, NULL, fields, COUNT_OF(fields));
	}
	json_end(json);
	vec_free(&gaps);
}

static void write_hold_ups(struct json *json, const struct trace *trace)
{
	uint64_t least = 0;
	for (size_t count = trace->hold_ups.count; count > GAP_LIMIT;) {
		least += least / 2 + 1;
		count = 0;
		vec_each (hold_up, &trace->hold_ups)
			count += window_length(*hold_up) >= least;
	}
	json_uint(json, "held_up", trace_held_up_ns(trace, WHOLE_TRACE, false));
	json_array(json, "hold_ups");
	vec_each (hold_up, &trace->hold_ups)
		if (window_length(*hold_up) >= least)
			json_uint_array(json, NULL, (uint64_t[]){ hold_up->from, hold_up->to }, 2);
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
		json_uint(json, "clock_resolution", trace->options.resolution);
		write_processes(json, trace);
		write_threads(json, trace);
		write_windows(json, trace);
		write_gaps(json, "dropped", trace, GAP_DROPPED_FUNCTION);
		write_gaps(json, "paused", trace, GAP_PAUSED_PROCESS);
		write_hold_ups(json, trace);
		write_open_stacks(json, &source->replay);
		json_end(json);
	}
	json_end(json);
}

static void write_overview(struct json *json, struct overview *overview,
			   const struct reader *reader)
{
	struct output *out = json->out;
	byte_vec slices = { 0 };
	call_paths_finish(&overview->paths);
	page_write_causes(json, overview, reader);
	collector_free(&overview->collector);
	malloc_trim(0);
	page_write_tables(json, overview, &reader->catalog);
	page_write_states(json, overview, reader);
	valued_calls_trim(&overview->valued_calls);
	page_pack_slices(overview, out->pending.count + overview->valued_calls.size, &slices);
	page_write_lanes(json, overview);
	json_end(json);
	output_write(out, "", 1);
	output_write(out, slices.items, slices.count);
	vec_free(&slices);
}

static bool sum_as_report_does(struct reader *reader, struct profile *profile, struct error *err)
{
	profile_free(profile);
	profile_init(profile, NULL);
	reader->options.filter.sets_doubt_apart = false;
	bool read = reader_read(reader, &profile->sink, err);
	reader->options.filter.sets_doubt_apart = true;
	return read;
}

/* Sets up the second pass, if it succeeds. */
static bool make_first_pass(struct reader *reader, struct json *json, struct overview *out,
			    struct error *err)
{
	struct slowest_calls finder;
	pick_vec picks = { 0 };
	slowest_calls_init(&finder, reader);
	bool read = reader_read(reader, &finder.sink, err) &&
		    (!finder.lacks_profile || sum_as_report_does(reader, &finder.profile, err));
	size_t slice_limit = page_slice_limit(&reader->catalog);
	if (read) {
		slowest_calls_finish(&finder, slice_limit / OVERVIEW_DETAIL_DIVISOR);
		page_write_profile(json, &finder.profile);
		read = explained_calls_pick(&finder, reader, &picks, err);
	}
	if (read)
		overview_init(out, &finder, &picks, slice_limit);
	vec_free(&picks);
	slowest_calls_free(&finder);
	return read;
}

bool page_make_data(struct reader *reader, const string_vec *options, struct output *out,
		    struct error *err)
{
	struct json json = { .out = out, .shows_controls = true };
	struct overview overview;
	json_object(&json, NULL);
	reader->options.filter.sets_doubt_apart = true;
	if (!make_first_pass(reader, &json, &overview, err))
		return false;
	reader_start_over(reader);
	malloc_trim(0); /* the second pass has no use for the small pieces that the first freed */
	bool read = reader_read(reader, &overview.sink, err) &&
		    explanations_find_holders(&overview.collector, reader, err);
	if (read) {
		write_facts(&json, reader, options);
		write_overview(&json, &overview, reader);
	}
	overview_free(&overview);
	return read;
}
