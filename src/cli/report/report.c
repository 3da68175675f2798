/* `fluoro report`: the profile of each function, or of each thread and function, as a text table
 * (table.c), JSON or CSV. */
#include <inttypes.h>

#include "analysis/profile/by_value.h"
#include "base/escape.h"
#include "cli/report/table.h"
#include "cli/text/endings.h"
#include "cli/text/gaps.h"
#include "cli/text/spent.h"

enum { FLAG_FORMAT, FLAG_SORT, FLAG_COLUMNS, FLAG_TOP, FLAG_PER_THREAD, FLAG_BY };
enum { ROWS_ON_A_TERMINAL = 30 };

static const flag_table flags = {
	[FLAG_FORMAT] = { "format", 'f', "text|json|csv", "How to print it (default: text)" },
	[FLAG_SORT] = { "sort", 's', TABLE_MEASURES "|name", "Largest first (default: self)" },
	[FLAG_COLUMNS] = { "columns", 'c', "LIST",
			   "Only these columns in text, named as for --sort, such as "
			   "calls,mean,p999" },
	[FLAG_TOP] = { "top", 'n', "N", "Only N functions; 0 for all (default: 30 on a terminal)" },
	[FLAG_PER_THREAD] = { "per-thread", 't', NULL, "A table for each thread" },
	[FLAG_BY] = { "by", 0, "EXPR",
		      "Split calls by this value of record --args, such as a key" },
	INPUT_FLAGS,
};

static const char *const field_names[] = { "calls",        "total_ns", "self_ns",
					   "uncertain_ns", "min_ns",   "p50_ns",
					   "p90_ns",       "p99_ns",   "max_ns" };

struct report {
	struct reader reader;
	struct profile profile;
	struct by_value split; /* with --by, a row's function is one of its groups */
	struct catalog groups;
	uint32_t top;
	bool per_thread;
	struct table_style style;
};

/* What the rows' functions are looked up in. */
static const struct catalog *row_catalog(const struct report *report)
{
	return report->split.name ? &report->groups : &report->reader.catalog;
}

/* NULL without --by. */
static const struct value_group *group_of(const struct report *report,
					  const struct profile_row *row)
{
	return report->split.name ? &report->split.groups.items[row->function] : NULL;
}

static const struct function *function_of(const struct report *report,
					  const struct profile_row *row)
{
	const struct value_group *group = group_of(report, row);
	return &report->reader.catalog.functions.items[group ? group->function : row->function];
}

/* Whether the row is among the first `top` of its thread, whose rows are together. */
static bool is_shown(const struct report *report, const struct profile_row *row)
{
	size_t index = (size_t)(row - report->profile.rows.items);
	return index < report->top || (row - report->top)->thread != row->thread;
}

static void print_text_rows(struct report *report, const struct profile_row *rows, size_t count)
{
	if (report->per_thread) {
		struct thread_origin origin = reader_thread(&report->reader, rows->thread);
		print_line("Thread %u (%s) of process %u", origin.thread->tid, origin.thread->name,
			   origin.process->pid);
	}
	report_table_print(row_catalog(report), rows, count, MIN(count, report->top),
			   &report->style);
	if (!report->split.name)
		report_samples_print(&report->reader, rows, MIN(count, report->top));
	putchar('\n');
}

static void print_text(struct report *report)
{
	const struct reader *reader = &report->reader;
	struct profile_totals all =
		profile_add_up(report->profile.rows.items, report->profile.rows.count);
	printf("%s call%s of %s %s%s in %s thread%s, %s traced\n\n", units_count(all.calls).text,
	       plural(all.calls), units_count(all.functions).text,
	       report->split.name ? "value" : "function", plural(all.functions),
	       units_count(reader->chosen_threads).text, plural(reader->chosen_threads),
	       units_time(all.self).text);
	const struct profile_row *rows = report->profile.rows.items;
	for (size_t first = 0, end = 0; first < report->profile.rows.count; first = end) {
		while (end < report->profile.rows.count && rows[end].thread == rows[first].thread)
			end++;
		print_text_rows(report, rows + first, end - first);
	}
	gaps_print_notes(reader, all.self);
	spent_print_note(reader);
	/* XRay's logs do not say how a process ended. */
	if (!reader->traces.items[0].trace->foreign_format)
		endings_print_text(reader);
}

static void print_json_row(struct json *json, const struct report *report,
			   const struct profile_row *row)
{
	const struct function *function = function_of(report, row);
	json_object(json, NULL);
	json_string(json, "name", function->name);
	if (group_of(report, row)) {
		value_print_json(json, "value", &group_of(report, row)->value);
		json_bool(json, "other_values", group_of(report, row)->is_rest);
	}
	for (enum measure i = 0; i < COUNT_OF(field_names); i++)
		json_duration(json, field_names[i], row->measures[i],
			      measure_resolution(&report->reader.catalog, function, i));
	json_uint(json, "mean_ns", row->measures[MEASURE_MEAN]);
	json_duration(json, "p999_ns", row->measures[MEASURE_P999],
		      measure_resolution(&report->reader.catalog, function, MEASURE_P999));
	spent_print_json(json, report->style.has_states ? &row->states : NULL);
	json_uint(json, "in_progress", row->in_progress);
	json_uint(json, "unfinished", row->unfinished);
	json_bool(json, "partial", function->partial);
	json_string(json, "file", function->file);
	json_uint(json, "line", function->line);
	json_string(json, "object", function->object);
	if (report->per_thread)
		input_print_thread_json(json, reader_thread(&report->reader, row->thread));
	sample_share_vec shares =
		sample_shares(row->samples, report->split.name ? 0 : row->states.ns[STATE_RUNNING],
			      &report->reader);
	spent_print_samples_json(json, &shares, &report->reader.catalog);
	vec_free(&shares);
	json_end(json);
}

static void print_json(struct report *report)
{
	struct json *json = print_json_begin();
	input_print_json(json, &report->reader);
	json_array(json, "functions");
	vec_each (row, &report->profile.rows)
		if (is_shown(report, row))
			print_json_row(json, report, row);
	json_end(json);
	gaps_print_json(json, &report->reader);
	endings_print_json(json, &report->reader);
	print_json_end(json);
}

static void print_csv_measure(const struct report *report, const struct profile_row *row,
			      enum measure measure)
{
	putchar(',');
	if (row->measures[measure] >=
	    measure_resolution(&report->reader.catalog, function_of(report, row), measure))
		printf("%" PRIu64, row->measures[measure]);
}

static void print_csv_row(const struct report *report, const struct profile_row *row)
{
	const struct function *function = function_of(report, row);
	escape_csv(stdout, function->name);
	for (enum measure i = 0; i < COUNT_OF(field_names); i++)
		print_csv_measure(report, row, i);
	printf(",%" PRIu64 ",%" PRIu64 ",%s,", row->in_progress, row->unfinished,
	       function->partial ? "true" : "false");
	escape_csv(stdout, function->file);
	printf(",%u,", function->line);
	escape_csv(stdout, function->object);
	if (report->per_thread) {
		struct thread_origin origin = reader_thread(&report->reader, row->thread);
		printf(",%u,%u,", origin.process->pid, origin.thread->tid);
		escape_csv(stdout, origin.thread->name);
	}
	for (enum measure measure = MEASURE_CPU; measure <= MEASURE_PREEMPTED; measure++) {
		putchar(',');
		if (report->style.has_states && state_times_are_known(&row->states))
			printf("%" PRIu64, row->measures[measure]);
	}
	print_csv_measure(report, row, MEASURE_MEAN);
	print_csv_measure(report, row, MEASURE_P999);
	if (group_of(report, row)) {
		const struct value *value = &group_of(report, row)->value;
		putchar(',');
		if (value->kind >= VALUE_STRING)
			escape_csv(stdout, value->text);
		else if (value->kind != VALUE_NULL)
			fputs(value->text, stdout);
	}
	putchar('\n');
}

static void print_csv(struct report *report)
{
	fputs("name", stdout);
	for (enum measure i = 0; i < COUNT_OF(field_names); i++)
		printf(",%s", field_names[i]);
	printf(",in_progress,unfinished,partial,file,line,object%s%s%s\n",
	       report->per_thread ? ",pid,thread,thread_name" : "",
	       ",cpu_ns,blocked_ns,preempted_ns,mean_ns,p999_ns",
	       report->split.name ? ",value" : "");
	vec_each (row, &report->profile.rows)
		if (is_shown(report, row))
			print_csv_row(report, row);
}

static bool read_by_value(const struct args *args, struct report *report, struct error *err)
{
	struct by_value *split = &report->split;
	split->inner = &report->profile.sink;
	by_value_init(split);
	if (!input_read(args, &split->sink, &report->reader, err))
		return false;
	report->groups = by_value_catalog(split, &report->reader.catalog);
	if (split->overflowed) {
		vec_push(&report->reader.warnings,
			 xasprintf("--by keeps %s values of a function apart, and %s in all; later "
				   "ones are counted together as (other values)",
				   units_count(VALUES_PER_FUNCTION).text,
				   units_count(VALUE_GROUP_LIMIT).text));
		say("warning: %s", *vec_last(&report->reader.warnings));
	}
	if (split->groups.count)
		return true;
	char *names = NULL;
	vec_each (name, &split->other_names)
		names = reconcat(names, names ? names : "there are: ", names ? ", " : "", *name,
				 NULL);
	error_set(err, ERROR_USAGE, "no call has a value named '%s'; %s", split->name,
		  names ? names : "record values with 'fluoro record --args'");
	free(names);
	return false;
}

static bool run(struct args *args, struct error *err)
{
	static void (*const printers[])(struct report *) = { print_text, print_json, print_csv };
	enum print_format format = args_choice(args, FLAG_FORMAT);
	struct report report = {
		.top = format == FORMAT_TEXT && terminal_width() != SIZE_MAX ? ROWS_ON_A_TERMINAL
									     : UINT32_MAX,
		.split.name = args->values[FLAG_BY],
		.per_thread = args->values[FLAG_PER_THREAD],
	};
	profile_init(&report.profile, report.per_thread ? &report.reader.thread_count : NULL);
	bool read =
		(!args->values[FLAG_COLUMNS] || format == FORMAT_TEXT ||
		 fail(err, ERROR_USAGE, "--columns is for text; JSON and CSV have every column")) &&
		table_style_parse(args->values[FLAG_COLUMNS], args->values[FLAG_SORT],
				  &report.style, err) &&
		args_count(args, FLAG_TOP, &report.top, err) &&
		(report.split.name ? read_by_value(args, &report, err)
				   : input_read(args, &report.profile.sink, &report.reader, err)) &&
		(report.style.sort_key < MEASURE_CPU || report.style.sort_key > MEASURE_PREEMPTED ||
		 input_require_activity(&report.reader, err));
	if (read) {
		report.style.has_states = reader_has_activity(&report.reader);
		profile_finish(&report.profile);
		profile_sort(&report.profile, row_catalog(&report), report.style.sort_key);
		printers[format](&report);
	}
	profile_free(&report.profile);
	by_value_free(&report.split);
	catalog_free(&report.groups);
	reader_free(&report.reader);
	return read;
}

const struct command report_command = {
	.name = "report",
	.operands = "[TRACE...]",
	.summary = "Show the time and latency of each function",
	.example = "fluoro report --sort p99 --top 10",
	.flags = flags,
	.run = run,
};
