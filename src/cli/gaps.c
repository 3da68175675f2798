#include "cli/gaps.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/units.h"
#include "cli/terminal.h"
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

static void print_heading(const char *title)
{
	printf("%s%s%s\n", terminal_style(STYLE_BOLD), title, terminal_style(STYLE_PLAIN));
}

/* Returns whether there were any. */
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
	if (options->min_duration)
		printf("%scalls shorter than %s%s\n", lead, units_time(options->min_duration).text,
		       tail);
	if (options->max_depth)
		printf("%scalls more than %u deep%s\n", lead, options->max_depth, tail);
}

static uint64_t probe_ns(const struct reader *reader)
{
	double total = 0;
	vec_each (source, &reader->traces)
		total += (double)source->trace->events_read * source->trace->probe_ps / 1000;
	return (uint64_t)MIN(total, 0x1p63);
}

/* With only some calls kept, the events do not tell what the ones that are shown cost. */
static void print_cost(const struct reader *reader, uint64_t time)
{
	uint64_t cost = MIN(probe_ns(reader), time);
	if (reader->options.filter.compensate)
		printf("The cost of tracing has been taken out, at %.1f ns for each event.\n\n",
		       reader->traces.items[0].trace->probe_ps / 1000.0);
	else if (!reader->options.filter.patterns.count &&
		 (double)cost > LARGE_PROBE_SHARE * (double)time)
		printf("About %.0f%% of this time is the cost of tracing, which makes short "
		       "functions look\n"
		       "bigger than they are. --compensate takes it out; 'record --overhead 5%%' "
		       "avoids it.\n\n",
		       100 * (double)cost / (double)time);
}

void gaps_print_notes(const struct reader *reader, uint64_t time)
{
	print_cost(reader, time);
	vec_each (source, &reader->traces) {
		print_limits(&source->trace->options, "The recording left out ",
			     "; their time is in their callers.\n");
		if (print_gaps(source->trace, GAP_DROPPED_FUNCTION, DROPPED_SHOWN, ""))
			putchar('\n');
		if (print_gaps(source->trace, GAP_PAUSED_PROCESS, DROPPED_SHOWN, ""))
			putchar('\n');
	}
}

static void print_gaps_json(const struct reader *reader, enum gap_kind kind)
{
	size_t count = 0;
	vec_each (source, &reader->traces) {
		trace_gap_vec gaps = trace_gaps(source->trace, kind);
		vec_each (gap, &gaps) {
			printf("%s\n    {", count++ ? "," : "");
			if (kind == GAP_PAUSED_PROCESS) {
				printf("\"pid\": %u",
				       source->trace->processes.items[gap->owner].pid);
			} else {
				fputs("\"name\": ", stdout);
				escape_json(stdout, catalog_name(&reader->catalog, gap->owner));
			}
			printf(", \"from_ns\": %" PRIu64 ", \"to_ns\": %" PRIu64 "}", gap->from,
			       gap->to);
		}
		vec_free(&gaps);
	}
}

static void print_windows_json(const struct reader *reader)
{
	size_t count = 0;
	vec_each (source, &reader->traces) {
		vec_each (window, &source->trace->windows) {
			printf("%s\n    {\"time_ns\": %" PRIu64 ", \"cause\": ", count++ ? "," : "",
			       window->time);
			if (window->function == UINT32_MAX) {
				fputs("\"snapshot\"}", stdout);
				continue;
			}
			printf("\"trigger\", \"duration_ns\": %" PRIu64 ", \"function\": ",
			       window->duration);
			escape_json(stdout, catalog_name(&reader->catalog, window->function));
			putchar('}');
		}
	}
}

void gaps_print_json(const struct reader *reader)
{
	printf("  \"probe_ns\": %" PRIu64 ",\n  \"compensated\": %s,\n  \"dropped_functions\": [",
	       probe_ns(reader), reader->options.filter.compensate ? "true" : "false");
	print_gaps_json(reader, GAP_DROPPED_FUNCTION);
	fputs("],\n  \"pauses\": [", stdout);
	print_gaps_json(reader, GAP_PAUSED_PROCESS);
	fputs("],\n  \"windows\": [", stdout);
	print_windows_json(reader);
	putchar(']');
}

void gaps_print_summary(const struct trace *trace)
{
	const struct trace_options *options = &trace->options;
	if (options->budget_ppm)
		printf("Budget     %g%% overhead\n", options->budget_ppm / 1e4);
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
	if (!trace->windows.count)
		return;
	putchar('\n');
	print_heading("Windows saved before the end");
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
