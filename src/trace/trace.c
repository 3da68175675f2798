#include "trace/trace.h"

#include <stdarg.h>

#include "base/units.h"

uint64_t trace_end(const struct trace *trace)
{
	uint64_t end = 0;
	vec_each (process, &trace->processes)
		end = MAX(end, process->end);
	return end;
}

const struct trace_window *trace_window_at(const struct trace *trace, uint32_t function,
					   uint64_t time)
{
	const struct trace_window *windows = trace->windows.items;
	size_t at = 0;
	for (size_t high = trace->windows.count; at < high;) {
		size_t middle = (at + high) / 2;
		if (windows[middle].time + TRIGGER_SLACK_NS < time)
			at = middle + 1;
		else
			high = middle;
	}
	for (; at < trace->windows.count && windows[at].time <= time + TRIGGER_SLACK_NS; at++)
		if (windows[at].function == function)
			return &windows[at];
	return NULL;
}

void trace_close(struct trace *trace)
{
	vec_each (process, &trace->processes)
		free(process->command);
	vec_each (object, &trace->objects) {
		free(object->path);
		free(object->build_id);
	}
	vec_free(&trace->threads);
	map_free(&trace->thread_ids);
	map_free(&trace->layouts);
	vec_free(&trace->processes);
	vec_free(&trace->objects);
	vec_free(&trace->toggles);
	vec_free(&trace->windows);
	vec_free(&trace->hold_ups);
	strings_free(&trace->warnings);
	free(trace->path);
	trace->ops->destroy(trace);
}

uint64_t trace_held_up_ns(const struct trace *trace, struct time_window window, bool leading)
{
	const struct time_window *all = trace->hold_ups.items;
	size_t first = 0;
	for (size_t end = trace->hold_ups.count; first < end;) {
		size_t middle = (first + end) / 2;
		if (all[middle].to <= window.from)
			first = middle + 1;
		else
			end = middle;
	}
	uint64_t ns = 0, last_start = leading ? window.from : window.to;
	for (size_t i = first; i < trace->hold_ups.count && all[i].from <= last_start; i++)
		ns += MIN(all[i].to, window.to) - MAX(all[i].from, window.from);
	return ns;
}

bool trace_fail_limit(const struct trace *trace, uint64_t limit, const char *what,
		      struct error *err)
{
	return fail(err, ERROR_LIMIT, "%s holds more than the limit of %s %s", trace->path,
		    units_count(limit).text, what);
}

void trace_warn(struct trace *trace, const char *format, ...)
{
	enum { WARNING_LIMIT = 100 };
	if (trace->warnings.count >= WARNING_LIMIT)
		return;
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	vec_each (earlier, &trace->warnings) {
		if (!strcmp(*earlier, text)) {
			free(text);
			return;
		}
	}
	vec_push(&trace->warnings, text);
}
