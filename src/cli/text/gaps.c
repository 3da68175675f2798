#include "cli/text/gaps.h"

#include <math.h>

#include "base/escape.h"
#include "reader/gaps.h"

enum { GAPS_SHOWN = 3, DROPPED_SHOWN = 5 };
#define LARGE_PROBE_SHARE 0.1

static const struct trace_gap *next_owner(const trace_gap_vec *gaps, const struct trace_gap *first)
{
	const struct trace_gap *end = first;
	while (end < gaps->items + gaps->count && end->owner == first->owner)
		end++;
	return end;
}

static void print_owner(const struct trace *trace, enum gap_kind kind,
			const struct trace_gap *first, const struct trace_gap *end)
{
	uint64_t total = 0;
	fputs("  ", stdout);
	if (kind == GAP_PAUSED_PROCESS)
		printf("process %u", trace->processes.items[first->owner].pid);
	else
		terminal_print_name(catalog_name(trace->catalog, first->owner),
				    terminal_width() / 2);
	fputs(":", stdout);
	for (const struct trace_gap *gap = first; gap < end; gap++) {
		total += gap->to - gap->from;
		if (gap < first + GAPS_SHOWN)
			printf("%s %s to %s%s", gap == first ? "" : ",", units_time(gap->from).text,
			       units_time(gap->to).text, gap->by_filter ? " (filtered)" : "");
	}
	if (end - first > GAPS_SHOWN)
		printf(" and %td more times", end - first - GAPS_SHOWN);
	if (end - first > 1)
		printf("; %s in all", units_time(total).text);
	putchar('\n');
}

/* Lists the gaps of at most `limit` functions or processes. Returns whether there were any. */
static bool print_gaps(const struct trace *trace, enum gap_kind kind, size_t limit,
		       const char *before)
{
	trace_gap_vec gaps = trace_gaps(trace, kind);
	size_t owners = 0;
	if (!gaps.count)
		return false;
	fputs(before, stdout);
	print_heading(kind == GAP_PAUSED_PROCESS ? "Paused" : "Dropped functions, and when");
	for (const struct trace_gap *first = gaps.items; first < gaps.items + gaps.count;
	     first = next_owner(&gaps, first))
		if (owners++ < limit)
			print_owner(trace, kind, first, next_owner(&gaps, first));
	if (owners > limit)
		printf("  ... and %zu more; 'fluoro info' lists all\n", owners - limit);
	vec_free(&gaps);
	return true;
}

static void print_limits(const struct trace_options *options, const char *lead, const char *tail)
{
	if (options->delay)
		printf("%sthe first %s, by --delay%s\n", lead, units_time(options->delay).text,
		       *tail ? ".\n" : "");
	if (options->full_at)
		printf("%sall after %s, by --max-size%s\n", lead, units_time(options->full_at).text,
		       *tail ? ".\n" : "");
	if (options->min_duration)
		printf("%scalls shorter than %s%s\n", lead, units_time(options->min_duration).text,
		       tail);
	if (options->max_depth)
		printf("%scalls more than %u deep%s\n", lead, options->max_depth, tail);
}

/* No estimate is given if only some threads or functions are shown, since the cost is that of all.
 */
static void print_cost(const struct reader *reader, uint64_t time)
{
	double cost = MIN(floor(reader->probe_ns), (double)time);
	if (reader->options.filter.compensate)
		printf("The cost of tracing has been taken out, at %.1f ns for each event.\n\n",
		       reader->traces.items[0].trace->probe_ps / 1000.0);
	else if (!reader->options.filter.patterns.count && cost > LARGE_PROBE_SHARE * (double)time)
		printf("About %.0f%% of this time is the cost of tracing, which makes short "
		       "functions look\n"
		       "bigger than they are. --compensate takes it out; 'record --overhead 5%%' "
		       "avoids it.\n\n",
		       100 * cost / (double)time);
}

void gaps_print_notes(const struct reader *reader, uint64_t time)
{
	print_cost(reader, time);
	vec_each (source, &reader->traces) {
		print_limits(&source->trace->options, "The recording left out ",
			     "; their time is in their callers.\n");
		for (enum gap_kind kind = 0; kind < GAP_KINDS; kind++)
			if (print_gaps(source->trace, kind, DROPPED_SHOWN, ""))
				putchar('\n');
	}
}

static void print_gaps_json(struct json *json, const char *key, const struct reader *reader,
			    enum gap_kind kind)
{
	json_array(json, key);
	vec_each (source, &reader->traces) {
		trace_gap_vec gaps = trace_gaps(source->trace, kind);
		vec_each (gap, &gaps) {
			json_object(json, NULL);
			if (kind == GAP_PAUSED_PROCESS)
				json_uint(json, "pid",
					  source->trace->processes.items[gap->owner].pid);
			else
				json_string(json, "name",
					    catalog_name(&reader->catalog, gap->owner));
			json_uint(json, "from_ns", gap->from);
			json_uint(json, "to_ns", gap->to);
			json_end(json);
		}
		vec_free(&gaps);
	}
	json_end(json);
}

static void print_window_json(struct json *json, const struct catalog *catalog,
			      const struct trace_window *window)
{
	json_object(json, NULL);
	json_uint(json, "time_ns", window->time);
	json_string(json, "cause", window->function == UINT32_MAX ? "snapshot" : "trigger");
	if (window->function != UINT32_MAX) {
		json_uint(json, "duration_ns", window->duration);
		json_string(json, "function", catalog_name(catalog, window->function));
	}
	json_end(json);
}

void gaps_print_json(struct json *json, const struct reader *reader)
{
	json_uint(json, "probe_ns", (uint64_t)MIN(reader->probe_ns, 0x1p63));
	json_bool(json, "compensated", reader->options.filter.compensate);
	print_gaps_json(json, "dropped_functions", reader, GAP_DROPPED_FUNCTION);
	print_gaps_json(json, "pauses", reader, GAP_PAUSED_PROCESS);
	json_array(json, "windows");
	vec_each (source, &reader->traces)
		vec_each (window, &source->trace->windows)
			print_window_json(json, &reader->catalog, window);
	json_end(json);
}

void gaps_print_summary(const struct trace *trace)
{
	const struct trace_options *options = &trace->options;
	if (options->budget_ppm)
		printf("Budget     %g%% overhead\n", options->budget_ppm / 1e4);
	if (options->resolution)
		printf("Resolution %s, and coarser for %s while the recorder was held up\n",
		       units_time(options->resolution).text,
		       units_time(trace_held_up_ns(trace, WHOLE_TRACE, false)).text);
	if (options->ring_size)
		printf("Ring       %s for each thread\n", units_size(options->ring_size).text);
	if (options->attached)
		puts("Lacks      what ran before the recorder attached; calls in progress then are "
		     "not counted");
	if (trace->skipped)
		printf("Lacks      %s function%s that a filter left out\n",
		       units_count(trace->skipped).text, plural(trace->skipped));
	print_limits(options, "Lacks      ", "");
}

void gaps_print_history(const struct trace *trace)
{
	print_gaps(trace, GAP_DROPPED_FUNCTION, SIZE_MAX, "\n");
	print_gaps(trace, GAP_PAUSED_PROCESS, SIZE_MAX, "\n");
	if (trace->windows.count)
		print_heading("\nWindows saved before the end");
	vec_each (window, &trace->windows) {
		printf("  %7s  ", units_time(window->time).text);
		if (window->function == UINT32_MAX) {
			puts("a snapshot");
			continue;
		}
		terminal_print_name(catalog_name(trace->catalog, window->function),
				    terminal_width() / 2);
		printf(" took %s\n", units_time(window->duration).text);
	}
}
