#include "trace/read/control_events.h"

#include "base/cursor.h"
#include "base/shorten.h"
#include "base/units.h"

enum { NAMES_IN_WARNING = 3, NAME_WIDTH = 50, LONG_HOLD_UP = 100 /* resolutions */ };

bool control_events_add(control_vec *events, const byte_vec *payload)
{
	struct cursor c = cursor_over(payload->items, payload->count);
	while (cursor_more(&c)) {
		struct control_event event = { .kind = (uint32_t)cursor_varint(&c) };
		event.subject = (uint32_t)cursor_varint(&c);
		event.ticks = cursor_varint(&c);
		event.value = cursor_varint(&c);
		if (!c.overrun)
			vec_push(events, event);
	}
	return !c.overrun;
}

static void take_option(struct trace_options *options, const struct control_event *event)
{
	if (event->kind == CONTROL_RING)
		options->ring_size = event->value;
	else if (event->kind == CONTROL_BUDGET)
		options->budget_ppm = (uint32_t)event->value;
	else if (event->kind == CONTROL_MIN_DURATION)
		options->min_duration = event->value;
	else if (event->kind == CONTROL_RESOLUTION)
		options->resolution = event->value;
	else if (event->kind == CONTROL_DELAY)
		options->delay = event->value;
	else if (event->kind == CONTROL_MAX_DEPTH)
		options->max_depth = (uint32_t)event->value;
	else if (event->kind == CONTROL_ATTACH)
		options->attached = true;
	else if (event->kind == CONTROL_OVERWRITTEN)
		options->overwritten = true;
}

static void add_window(struct trace *trace, struct trace_window window)
{
	vec_push(&trace->windows, window);
	if (window.function == UINT32_MAX)
		return;
	uint64_t *least = &trace->catalog->functions.items[window.function].trigger_ns;
	*least = *least ? MIN(*least, window.duration) : window.duration;
}

static void stop_all(struct trace *trace, uint64_t time)
{
	trace->options.full_at = MAX(time, 1);
	vec_each (process, &trace->processes) {
		if (process->end <= time && process->ending != ENDING_UNKNOWN)
			continue;
		process->stopped = true;
		process->ending = ENDING_RUNNING;
		process->end = MAX(time, process->start);
	}
}

static void add_hold_up(struct trace *trace, uint64_t from, uint64_t to)
{
	from = MAX(from, trace->hold_ups.count ? vec_last(&trace->hold_ups)->to : 0);
	if (from < to)
		vec_push(&trace->hold_ups, (struct time_window){ from, to });
}

static void take_event(const struct control_event *event, const struct map *processes,
		       const struct trace_clock *clock, struct name_table *names,
		       struct trace *trace)
{
	uint64_t time = clock_time(clock, event->ticks);
	enum control_kind kind = event->kind;
	uint32_t process = (uint32_t)map_get(processes, event->subject); /* index + 1 */
	uint32_t function = control_is_of_function(kind)
				    ? names_function(names, trace, event->subject)
				    : UINT32_MAX;
	if (process && (kind == CONTROL_PAUSE || kind == CONTROL_RESUME)) {
		vec_push(&trace->toggles, (struct trace_toggle){ time, process - 1, true,
								 kind == CONTROL_RESUME, false });
	} else if (process && kind == CONTROL_STOP) {
		struct trace_process *stopped = &trace->processes.items[process - 1];
		stopped->stopped = true;
		stopped->end = MAX(time, stopped->start);
	} else if (kind == CONTROL_DROP || kind == CONTROL_RESTORE) {
		trace->catalog->functions.items[function].partial = true;
		vec_push(&trace->toggles,
			 (struct trace_toggle){ time, function, false, kind == CONTROL_RESTORE,
						event->value });
	} else if (kind == CONTROL_TRIGGER || kind == CONTROL_SNAPSHOT) {
		uint64_t duration = clock_time(clock, clock->origin + event->value);
		add_window(trace, (struct trace_window){ time, function, duration });
	} else if (kind == CONTROL_FULL) {
		stop_all(trace, time);
	} else if (kind == CONTROL_EXACT_CLOCK) {
		trace->catalog->functions.items[function].has_exact_clock = true;
	} else if (kind == CONTROL_HOLD_UP) {
		add_hold_up(trace, time, clock_time(clock, event->ticks + event->value));
	} else {
		take_option(&trace->options, event);
	}
}

static int compare_toggles(const void *left, const void *right)
{
	const struct trace_toggle *a = left, *b = right;
	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	return a->on != b->on ? COMPARE(a->on, b->on) : COMPARE(a->subject, b->subject);
}

static int compare_windows(const void *left, const void *right)
{
	const struct trace_window *a = left, *b = right;
	return COMPARE(a->time, b->time);
}

static void warn_of_dropped(struct trace *trace)
{
	struct map seen = { 0 };
	char *names = xstrdup("");
	vec_each (change, &trace->toggles) {
		if (change->of_process || change->on || change->by_filter ||
		    map_get(&seen, change->subject))
			continue;
		if (seen.count < NAMES_IN_WARNING) {
			char *name = xstrdup(catalog_name(trace->catalog, change->subject));
			shorten_name(name, NAME_WIDTH);
			names = reconcat(names, names, seen.count ? ", " : "", name, NULL);
			free(name);
		}
		map_put(&seen, change->subject, 1);
	}
	if (seen.count)
		trace_warn(trace,
			   "the overhead budget dropped %s function%s for part of the time (%s%s): "
			   "such counts are partial, and the time is in the callers; 'fluoro info' "
			   "says "
			   "when",
			   units_count(seen.count).text, plural(seen.count), names,
			   seen.count > NAMES_IN_WARNING ? ", ..." : "");
	free(names);
	map_free(&seen);
}

/* A few brief hold-ups are usual, and `info` tells of those. */
static void warn_of_hold_ups(struct trace *trace)
{
	uint64_t all = trace_held_up_ns(trace, WHOLE_TRACE, false), longest = 0;
	vec_each (hold_up, &trace->hold_ups)
		longest = MAX(longest, hold_up->to - hold_up->from);
	if (all > trace_end(trace) / 100 || longest / LONG_HOLD_UP > trace->options.resolution)
		trace_warn(trace,
			   "the recorder was held up, so times are coarser than %s for %s in all, "
			   "and for up to %s at once",
			   units_time(trace->options.resolution).text, units_time(all).text,
			   units_time(longest).text);
}

void control_events_apply(const control_vec *events, const struct map *processes,
			  const struct trace_clock *clock, struct name_table *names,
			  struct trace *trace)
{
	vec_each (event, events)
		if (names->functions.count <= TRACE_FUNCTION_LIMIT)
			take_event(event, processes, clock, names, trace);
	vec_each (thread, &trace->threads) {
		thread->end = MIN(thread->end, trace->processes.items[thread->process].end);
		thread->start = MIN(thread->start, thread->end);
	}
	vec_sort(&trace->toggles, compare_toggles);
	vec_sort(&trace->windows, compare_windows);
	warn_of_dropped(trace);
	warn_of_hold_ups(trace);
	trace->catalog->resolution = MAX(trace->catalog->resolution, trace->options.resolution);
	if (trace->options.overwritten)
		trace_warn(trace,
			   "a flight recorder saved only windows of up to %s for each thread: the "
			   "figures are of those alone",
			   units_size(trace->options.ring_size).text);
}
