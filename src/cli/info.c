/* `fluoro info` */
#include <inttypes.h>
#include <time.h>

#include "base/escape.h"
#include "base/units.h"
#include "cli/gaps.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "reader/endings.h"

enum { FLAG_VALUES };
enum { VALUES_SHOWN = 10 };

static const flag_table flags = {
	[FLAG_VALUES] = { "values", 0, "N",
			  "List N logged arguments and events; 0 for all (default: 10)" },
	INPUT_BINARY_FLAG,
};

struct census {
	struct sink sink;
	struct reader reader;
	uint64_t calls, unseen_ends, uncertain, marks, value_count;
	uint32_t values_wanted;
	string_vec values;
};

static void count_call(struct sink *sink, const struct call *call)
{
	struct census *census = (struct census *)sink;
	census->calls += !(call->flags & CALL_INHERITED);
	census->unseen_ends += (call->flags & CALL_END_UNSEEN) != 0;
	census->uncertain += MIN(call->uncertain, call->self);
}

static void keep_value(struct sink *sink, const struct mark *mark)
{
	struct census *census = (struct census *)sink;
	census->marks += mark->kind == MARK_INSTANT || mark->kind == MARK_SPAN_BEGIN;
	if (census->value_count++ >= census->values_wanted)
		return;
	const struct trace *trace = vec_last(&census->reader.traces)->trace;
	char *value = mark_describe(mark);
	vec_push(&census->values, xasprintf("%7s  thread %u  %s: %s", units_time(mark->time).text,
					    trace->threads.items[mark->thread].tid,
					    mark->function == UINT32_MAX
						    ? "(no call)"
						    : catalog_name(trace->catalog, mark->function),
					    value));
	free(value);
}

static void print_heading(const char *title)
{
	printf("\n%s%s%s\n", terminal_style(STYLE_BOLD), title, terminal_style(STYLE_PLAIN));
}

static void print_xray_origin(const struct trace *trace)
{
	printf(", %s, %s\n", trace->foreign_format, units_size(trace->size).text);
	if (!trace->sums_only)
		printf("Clock      %.4f GHz\n", trace->ticks_per_ns);
}

static void print_origin(const struct trace *trace)
{
	char date[64] = "at an unknown time";
	time_t seconds = (time_t)(trace->wall_ns / 1000000000);
	if (seconds)
		strftime(date, sizeof date, "%F %T UTC", gmtime(&seconds));
	printf(", format version %u, %s\n", trace->version, units_size(trace->size).text);
	printf("Recorded   %s, for %s, by %s\n", date, units_time(trace_end(trace)).text,
	       trace->flags & TRACE_SELF_RECORDED ? "the program itself" : "fluoro record");
	if (trace->flags & TRACE_CYCLE_COUNTER)
		printf("Clock      cycle counter at %.4f GHz", trace->ticks_per_ns);
	else
		printf("Clock      clock_gettime");
	printf("; an event costs about %.1f ns\n", trace->probe_ps / 1000.0);
}

static void print_summary(const struct census *census, const struct trace *trace)
{
	fputs("Trace      ", stdout);
	escape_print(stdout, trace->path);
	(!trace->foreign_format ? print_origin : print_xray_origin)(trace);
	printf("Events     %s (%.2f bytes each), %s dropped\n",
	       units_count(trace->events_read).text,
	       (double)trace->size / (double)MAX(trace->events_read, 1),
	       units_count(trace->events_dropped).text);
	printf("Calls      %s of %s functions; %s ended unseen, leaving %s uncertain\n",
	       units_count(census->calls).text, units_count(trace->catalog->functions.count).text,
	       units_count(census->unseen_ends).text, units_time(census->uncertain).text);
	printf("Values     %s arguments, %s custom events, %s typed events, %s marks\n",
	       units_count(trace->arguments).text, units_count(trace->custom_events).text,
	       units_count(trace->typed_events).text, units_count(census->marks).text);
	gaps_print_summary(trace);
	size_t unlocated = 0;
	vec_each (function, &trace->catalog->functions)
		unlocated += !*function->file;
	if (unlocated)
		printf("Lacks      the source location of %s functions (build with -g)\n",
		       units_count(unlocated).text);
	vec_each (warning, &census->reader.warnings) {
		fputs("Warning    ", stdout);
		escape_print(stdout, *warning);
		putchar('\n');
	}
}

static void print_members(const struct trace *trace)
{
	print_heading("Processes");
	vec_each (process, &trace->processes) {
		char *ending = ending_describe(process);
		printf("  %u  ", process->pid);
		escape_print(stdout, process->command ? process->command : "?");
		printf(": %s\n",
		       !trace->foreign_format ? ending : "the log does not say how it ended");
		free(ending);
	}
	print_heading("Threads");
	vec_each (thread, &trace->threads) {
		printf("  %u  ", thread->tid);
		escape_print(stdout, thread->name);
		printf(" in process %u: %s events\n", trace->processes.items[thread->process].pid,
		       units_count(thread->events).text);
	}
	if (trace->objects.count)
		print_heading("Programs and libraries");
	vec_each (object, &trace->objects) {
		fputs("  ", stdout);
		escape_print(stdout, object->path);
		printf(": %s functions with sleds, build id ", units_count(object->functions).text);
		escape_print(stdout, *object->build_id ? object->build_id : "unknown");
		putchar('\n');
	}
}

static void print_values(const struct census *census)
{
	uint64_t count = census->value_count;
	if (count)
		print_heading("Logged values");
	vec_each (value, &census->values) {
		fputs("  ", stdout);
		escape_print(stdout, *value);
		putchar('\n');
	}
	if (count > census->values.count)
		printf("  ... and %s more; --values 0 lists all\n",
		       units_count(count - census->values.count).text);
}

static bool run(struct args *args, struct error *err)
{
	struct census census = { .sink = { .end = count_call, .mark = keep_value },
				 .values_wanted = VALUES_SHOWN };
	if (args->count > 1)
		return fail(err, ERROR_USAGE, "info takes one trace");
	bool read = args_count(args, FLAG_VALUES, &census.values_wanted, err) &&
		    input_read(args, &census.sink, &census.reader, err);
	if (read) {
		const struct trace *trace = census.reader.traces.items[0].trace;
		print_summary(&census, trace);
		print_members(trace);
		gaps_print_history(trace);
		print_values(&census);
	}
	strings_free(&census.values);
	reader_free(&census.reader);
	return read;
}

const struct command info_command = {
	.name = "info",
	.operands = "[TRACE]",
	.summary = "Say what a trace holds, and what it lacks",
	.example = "fluoro info server.fluoro",
	.flags = flags,
	.run = run,
};
