#include "trace/control_events.h"

#include "base/cursor.h"
#include "base/shorten.h"
#include "base/units.h"

enum { NAMES_IN_WARNING = 3, NAME_WIDTH = 50 };

bool control_events_add(control_vec *facts, const byte_vec *payload)
{
	struct cursor c = cursor_over(payload->items, payload->count);
	while (cursor_more(&c)) {
		struct control_event fact = { .kind = (uint32_t)cursor_varint(&c) };
		fact.subject = (uint32_t)cursor_varint(&c);
		fact.ticks = cursor_varint(&c);
		fact.value = cursor_varint(&c);
		if (!c.overrun)
			vec_push(facts, fact);
	}
	return !c.overrun;
}

static void take_option(struct trace_options *options, const struct control_event *fact)
{
	if (fact->kind == CONTROL_RING)
		options->ring_size = fact->value;
	else if (fact->kind == CONTROL_BUDGET)
		options->budget_ppm = (uint32_t)fact->value;
	else if (fact->kind == CONTROL_MIN_DURATION)
		options->min_duration = fact->value;
	else if (fact->kind == CONTROL_MAX_DEPTH)
		options->max_depth = (uint32_t)fact->value;
	else if (fact->kind == CONTROL_ATTACH)
		options->attached = true;
	else if (fact->kind == CONTROL_OVERWRITTEN)
		options->overwritten = true;
}

static void stop_process(struct trace_process *process, uint64_t time)
{
	process->stopped = true;
	process->end = MAX(time, process->start);
}

static void take_fact(const struct control_event *fact, const struct map *processes,
		      struct trace_index *index, struct trace *trace)
{
	const struct trace_clock *clock = &index->clock;
	uint64_t time = clock_ns(clock, clock_offset(clock, fact->ticks));
	uint32_t subject = UINT32_MAX;
	if (fact->kind == CONTROL_DROP || fact->kind == CONTROL_RESTORE ||
	    fact->kind == CONTROL_TRIGGER)
		subject = names_function(&index->names, trace, fact->subject);
	switch (fact->kind) {
	case CONTROL_PAUSE:
	case CONTROL_RESUME:
		subject = (uint32_t)map_get(processes, fact->subject);
		if (subject)
			vec_push(&trace->toggles,
				 (struct trace_toggle){ time, subject - 1, true,
							fact->kind == CONTROL_RESUME, false });
		break;
	case CONTROL_STOP:
		subject = (uint32_t)map_get(processes, fact->subject);
		if (subject)
			stop_process(&trace->processes.items[subject - 1], time);
		break;
	case CONTROL_DROP:
	case CONTROL_RESTORE:
		trace->catalog->functions.items[subject].partial = true;
		vec_push(&trace->toggles,
			 (struct trace_toggle){ time, subject, false, fact->kind == CONTROL_RESTORE,
						fact->value });
		break;
	case CONTROL_TRIGGER:
	case CONTROL_SNAPSHOT:
		vec_push(&trace->windows,
			 (struct trace_window){
				 time, subject,
				 clock_ns(clock,
					  clock_offset(clock, clock->origin + fact->value)) });
		break;
	default:
		take_option(&trace->options, fact);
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
			   "such "
			   "counts are partial, and the time is in the callers; 'fluoro info' says "
			   "when",
			   units_count(seen.count).text, plural(seen.count), names,
			   seen.count > NAMES_IN_WARNING ? ", ..." : "");
	free(names);
	map_free(&seen);
}

void control_events_apply(const control_vec *facts, const struct map *processes,
			  struct trace_index *index, struct trace *trace)
{
	vec_each (fact, facts)
		if (index->names.functions.count <= TRACE_FUNCTION_LIMIT)
			take_fact(fact, processes, index, trace);
	vec_each (thread, &trace->threads) {
		thread->end = MIN(thread->end, trace->processes.items[thread->process].end);
		thread->start = MIN(thread->start, thread->end);
	}
	vec_sort(&trace->toggles, compare_toggles);
	vec_sort(&trace->windows, compare_windows);
	warn_of_dropped(trace);
	if (trace->options.overwritten)
		trace_warn(trace,
			   "a flight recorder saved only windows of up to %s for each thread: the "
			   "figures are of those alone",
			   units_size(trace->options.ring_size).text);
}
