#include "cli/gaps.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/units.h"
#include "cli/terminal.h"

enum { PERIODS_SHOWN = 3, DROPPED_SHOWN = 5 };
#define LARGE_PROBE_SHARE 0.1

/* A stretch in which a process or function was not traced. */
struct period {
	uint32_t subject;
	uint64_t first_from; /* of its subject's periods */
	uint64_t from, to;
	bool by_filter;
};

typedef VEC(struct period) period_vec;

static int compare_periods(const void *left, const void *right)
{
	const struct period *a = left, *b = right;
	if (a->first_from != b->first_from)
		return COMPARE(a->first_from, b->first_from);
	return a->subject != b->subject ? COMPARE(a->subject, b->subject)
					: COMPARE(a->from, b->from);
}

/* Each subject's come together, in the order in which the subjects first went off. */
static period_vec periods_of(const struct trace *trace, bool of_processes)
{
	period_vec periods = { 0 };
	struct map latest = { 0 };
	uint64_t end = trace_end(trace);
	vec_each (change, &trace->toggles) {
		if (change->of_process != of_processes)
			continue;
		uint64_t number = map_get(&latest, change->subject);
		struct period *last = number ? &periods.items[number - 1] : NULL;
		if (change->on && last && last->to == end) {
			last->to = MIN(change->time, end);
		} else if (!change->on && change->time < end && !(last && last->to == end)) {
			struct period period = { change->subject,
						 last ? last->first_from : change->time,
						 change->time, end, change->by_filter };
			vec_push(&periods, period);
			map_put(&latest, change->subject, periods.count);
		}
	}
	map_free(&latest);
	vec_sort(&periods, compare_periods);
	return periods;
}

static const struct period *next_subject(const period_vec *periods, const struct period *first)
{
	const struct period *end = first;
	while (end < periods->items + periods->count && end->subject == first->subject)
		end++;
	return end;
}

static void print_subject(const struct trace *trace, bool of_process, const struct period *first,
			  const struct period *end)
{
	uint64_t total = 0;
	fputs("  ", stdout);
	if (of_process)
		printf("process %u", trace->processes.items[first->subject].pid);
	else
		terminal_print_name(catalog_name(trace->catalog, first->subject),
				    terminal_width() / 2);
	fputs(":", stdout);
	for (const struct period *period = first; period < end; period++) {
		total += period->to - period->from;
		if (period < first + PERIODS_SHOWN)
			printf("%s %s to %s%s", period == first ? "" : ",",
			       units_time(period->from).text, units_time(period->to).text,
			       period->by_filter ? " (filtered)" : "");
	}
	if (end - first > PERIODS_SHOWN)
		printf(" and %td more times", end - first - PERIODS_SHOWN);
	if (end - first > 1)
		printf("; %s in all", units_time(total).text);
	putchar('\n');
}

static void print_heading(const char *title)
{
	printf("%s%s%s\n", terminal_style(STYLE_BOLD), title, terminal_style(STYLE_PLAIN));
}

/* Returns whether there were any. */
static bool print_periods(const struct trace *trace, bool of_processes, size_t limit,
			  const char *before)
{
	period_vec periods = periods_of(trace, of_processes);
	size_t subjects = 0;
	if (!periods.count)
		return false;
	fputs(before, stdout);
	print_heading(of_processes ? "Paused" : "Dropped functions, and when");
	for (const struct period *first = periods.items; first < periods.items + periods.count;
	     first = next_subject(&periods, first))
		if (subjects++ < limit)
			print_subject(trace, of_processes, first, next_subject(&periods, first));
	if (subjects > limit)
		printf("  ... and %zu more; 'fluoro info' lists all\n", subjects - limit);
	vec_free(&periods);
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

static uint64_t probe_ns(const struct input *input)
{
	double total = 0;
	vec_each (source, &input->traces)
		total += (double)source->trace->events_read * source->trace->probe_ps / 1000;
	return (uint64_t)MIN(total, 0x1p63);
}

/* With only some calls kept, the events do not tell what the ones that are shown cost. */
static void print_cost(const struct input *input, uint64_t time)
{
	uint64_t cost = MIN(probe_ns(input), time);
	if (input->choice.compensate)
		printf("The cost of tracing has been taken out, at %.1f ns for each event.\n\n",
		       input->traces.items[0].trace->probe_ps / 1000.0);
	else if (!input->choice.criteria.count && (double)cost > LARGE_PROBE_SHARE * (double)time)
		printf("About %.0f%% of this time is the cost of tracing, which makes short "
		       "functions look\n"
		       "bigger than they are. --compensate takes it out; 'record --overhead 5%%' "
		       "avoids it.\n\n",
		       100 * (double)cost / (double)time);
}

void omissions_print_notes(const struct input *input, uint64_t time)
{
	print_cost(input, time);
	vec_each (source, &input->traces) {
		print_limits(&source->trace->options, "The recording left out ",
			     "; their time is in their callers.\n");
		if (print_periods(source->trace, false, DROPPED_SHOWN, ""))
			putchar('\n');
		if (print_periods(source->trace, true, DROPPED_SHOWN, ""))
			putchar('\n');
	}
}

static void print_periods_json(const struct input *input, bool of_processes)
{
	size_t count = 0;
	vec_each (source, &input->traces) {
		period_vec periods = periods_of(source->trace, of_processes);
		vec_each (period, &periods) {
			printf("%s\n    {", count++ ? "," : "");
			if (of_processes) {
				printf("\"pid\": %u",
				       source->trace->processes.items[period->subject].pid);
			} else {
				fputs("\"name\": ", stdout);
				escape_json(stdout, catalog_name(&input->catalog, period->subject));
			}
			printf(", \"from_ns\": %" PRIu64 ", \"to_ns\": %" PRIu64 "}", period->from,
			       period->to);
		}
		vec_free(&periods);
	}
}

static void print_windows_json(const struct input *input)
{
	size_t count = 0;
	vec_each (source, &input->traces) {
		vec_each (window, &source->trace->windows) {
			printf("%s\n    {\"time_ns\": %" PRIu64 ", \"cause\": ", count++ ? "," : "",
			       window->time);
			if (window->function == UINT32_MAX) {
				fputs("\"snapshot\"}", stdout);
				continue;
			}
			printf("\"trigger\", \"duration_ns\": %" PRIu64 ", \"function\": ",
			       window->duration);
			escape_json(stdout, catalog_name(&input->catalog, window->function));
			putchar('}');
		}
	}
}

void omissions_print_json(const struct input *input)
{
	printf("  \"probe_ns\": %" PRIu64 ",\n  \"compensated\": %s,\n  \"dropped_functions\": [",
	       probe_ns(input), input->choice.compensate ? "true" : "false");
	print_periods_json(input, false);
	fputs("],\n  \"pauses\": [", stdout);
	print_periods_json(input, true);
	fputs("],\n  \"windows\": [", stdout);
	print_windows_json(input);
	putchar(']');
}

void omissions_print_summary(const struct trace *trace)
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

void omissions_print_history(const struct trace *trace)
{
	print_periods(trace, false, SIZE_MAX, "\n");
	print_periods(trace, true, SIZE_MAX, "\n");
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
