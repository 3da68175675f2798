/* `fluoro info`: where a trace came from, what it holds and lacks, and its processes and threads.
 */
#include <time.h>

#include "analysis/inventory.h"
#include "cli/text/gaps.h"
#include "reader/endings.h"

enum { FLAG_VALUES };
enum { VALUES_SHOWN = 10 };

static const flag_table flags = {
	[FLAG_VALUES] = { "values", 0, "N",
			  "List N logged arguments and events; 0 for all (default: 10)" },
	INPUT_BINARY_FLAG,
};

static void print_origin(const struct trace *trace)
{
	if (trace->foreign_format) {
		print_line("Trace      %s, %s, %s", trace->path, trace->foreign_format,
			   units_size(trace->size).text);
		if (!trace->sums_only)
			printf("Clock      %.4f GHz\n", trace->ticks_per_ns);
		return;
	}
	char date[64] = "at an unknown time";
	time_t seconds = (time_t)(trace->wall_ns / 1000000000);
	if (seconds)
		strftime(date, sizeof date, "%F %T UTC", gmtime(&seconds));
	print_line("Trace      %s, format version %u, %s", trace->path, trace->version,
		   units_size(trace->size).text);
	printf("Recorded   %s, for %s, by %s\n", date, units_time(trace_end(trace)).text,
	       trace->flags & TRACE_SELF_RECORDED ? "the program itself" : "fluoro record");
	if (trace->flags & TRACE_CYCLE_COUNTER)
		printf("Clock      cycle counter at %.4f GHz", trace->ticks_per_ns);
	else
		printf("Clock      clock_gettime");
	printf("; an event costs about %.1f ns\n", trace->probe_ps / 1000.0);
}

static void print_activity(const struct trace *trace)
{
	const struct trace_activity *activity = trace->activity;
	if (!activity)
		puts("States     not recorded; 'fluoro record' keeps when threads ran and waited");
	else if (activity->presumes)
		puts("States     without perf events: waits under 10 ms may count as running");
	else if (!activity->sample_period)
		puts("States     from every context switch; no samples, or not to the end");
	else
		printf("States     from every context switch; a sample every %s of running%s\n",
		       units_time(activity->sample_period).text,
		       activity->samples_kernel ? "" : ", outside the kernel");
}

static void print_summary(const struct trace_inventory *inventory, const struct trace *trace)
{
	print_origin(trace);
	printf("Events     %s (%.2f bytes each), %s dropped\n",
	       units_count(trace->events_read).text,
	       (double)trace->size / (double)MAX(trace->events_read, 1),
	       units_count(trace->events_dropped).text);
	printf("Calls      %s of %s functions; %s ended unseen, leaving %s uncertain\n",
	       units_count(inventory->calls).text,
	       units_count(trace->catalog->functions.count).text,
	       units_count(inventory->unseen_ends).text, units_time(inventory->uncertain).text);
	printf("Values     %s arguments, %s custom events, %s typed events, %s marks\n",
	       units_count(trace->arguments).text, units_count(trace->custom_events).text,
	       units_count(trace->typed_events).text, units_count(inventory->marks).text);
	print_activity(trace);
	gaps_print_summary(trace);
	size_t unlocated = 0;
	vec_each (function, &trace->catalog->functions)
		unlocated += !*function->file;
	if (unlocated)
		printf("Lacks      the source location of %s functions (build with -g)\n",
		       units_count(unlocated).text);
	vec_each (warning, &inventory->reader->warnings)
		print_line("Warning    %s", *warning);
}

static void print_members(const struct trace *trace)
{
	print_heading("\nProcesses");
	vec_each (process, &trace->processes) {
		char *ending = ending_describe(process);
		print_line("  %u  %s: %s", process->pid, process->command ? process->command : "?",
			   trace->foreign_format ? "the log does not say how it ended" : ending);
		free(ending);
	}
	print_heading("\nThreads");
	vec_each (thread, &trace->threads)
		print_line("  %u  %s in process %u: %s events", thread->tid, thread->name,
			   trace->processes.items[thread->process].pid,
			   units_count(thread->events).text);
	if (trace->objects.count)
		print_heading("\nPrograms and libraries");
	vec_each (object, &trace->objects)
		print_line("  %s: %s traceable functions, build id %s", object->path,
			   units_count(object->functions).text,
			   *object->build_id ? object->build_id : "unknown");
}

static void print_values(const struct trace_inventory *inventory)
{
	uint64_t count = inventory->value_count;
	if (count)
		print_heading("\nLogged values");
	vec_each (value, &inventory->values)
		print_line("  %s", *value);
	if (count > inventory->values.count)
		printf("  ... and %s more; --values 0 lists all\n",
		       units_count(count - inventory->values.count).text);
}

static bool run(struct args *args, struct error *err)
{
	uint32_t values_wanted = VALUES_SHOWN;
	if (args->count > 1)
		return fail(err, ERROR_USAGE, "info takes one trace");
	if (!args_count(args, FLAG_VALUES, &values_wanted, err))
		return false;
	struct reader reader = { 0 };
	struct trace_inventory inventory;
	trace_inventory_init(&inventory, &reader, values_wanted);
	bool read = input_read(args, &inventory.sink, &reader, err);
	if (read) {
		const struct trace *trace = reader.traces.items[0].trace;
		print_summary(&inventory, trace);
		print_members(trace);
		gaps_print_history(trace);
		print_values(&inventory);
	}
	strings_free(&inventory.values);
	reader_free(&reader);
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
