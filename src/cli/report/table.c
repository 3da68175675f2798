#include "cli/report/table.h"

#include "base/escape.h"
#include "cli/print.h"

enum { TIME_WIDTH = 7, GAP = 2, NARROWEST_NAME = 24, WIDEST_PADDING = 48 };

static const struct report_column {
	const char *title;
	enum measure measure;
} columns[] = {
	{ "Calls", MEASURE_CALLS },     { "Total", MEASURE_TOTAL },
	{ "Self", MEASURE_SELF },       { "CPU", MEASURE_CPU },
	{ "Blocked", MEASURE_BLOCKED }, { "Preempt", MEASURE_PREEMPTED },
	{ "Min", MEASURE_MIN },         { "p50", MEASURE_P50 },
	{ "p90", MEASURE_P90 },         { "p99", MEASURE_P99 },
	{ "Max", MEASURE_MAX },
};

struct table_layout {
	const struct catalog *catalog;
	size_t widths[MEASURE_COUNT]; /* 0 for a column that there is no room for */
	size_t name, source;
};

static char *source_of(const struct function *function)
{
	return *function->file ? xasprintf("%s:%u", lbasename(function->file), function->line)
			       : xstrdup("");
}

static size_t numbers_width(const struct table_layout *layout)
{
	size_t total = 0;
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		total += layout->widths[i] ? layout->widths[i] + GAP : 0;
	return total;
}

static bool is_state(enum measure measure)
{
	return measure >= MEASURE_CPU && measure <= MEASURE_PREEMPTED;
}

static bool is_too_wide(const struct table_layout *layout, size_t width)
{
	return numbers_width(layout) + MIN(layout->name, NARROWEST_NAME) + GAP + layout->source >
	       width;
}

/* A narrow terminal loses the Min and p90 columns first, then the source, and then the states,
 * unless the rows are sorted by them. Names shrink last. */
static void fit(struct table_layout *layout, size_t width, enum measure sort_key)
{
	static const enum measure states[] = { MEASURE_PREEMPTED, MEASURE_CPU, MEASURE_BLOCKED };
	if (is_too_wide(layout, width))
		layout->widths[MEASURE_MIN] = layout->widths[MEASURE_P90] = 0;
	if (is_too_wide(layout, width))
		layout->source = 0;
	for (size_t i = 0; i < COUNT_OF(states) && is_too_wide(layout, width); i++)
		if (states[i] != sort_key)
			layout->widths[states[i]] = 0;
	size_t others = numbers_width(layout) + (layout->source ? layout->source + GAP : 0);
	layout->name = MIN(layout->name, MAX(width, others + NARROWEST_NAME / 2) - others);
}

static struct table_layout plan(const struct catalog *catalog, const struct profile_row *rows,
				size_t count, enum measure sort_key, bool has_states)
{
	struct table_layout layout = { .catalog = catalog, .name = strlen("Function") };
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		if (!is_state(columns[i].measure) || has_states)
			layout.widths[columns[i].measure] =
				columns[i].measure == MEASURE_CALLS ? strlen("Calls") : TIME_WIDTH;
	for (const struct profile_row *row = rows; row < rows + count; row++) {
		const struct function *function = &catalog->functions.items[row->function];
		char *source = source_of(function);
		size_t *calls = &layout.widths[MEASURE_CALLS];
		*calls = MAX(*calls, strlen(units_count(row->measures[MEASURE_CALLS]).text));
		layout.name = MAX(layout.name, terminal_text_width(function->name));
		layout.source = MAX(layout.source, terminal_text_width(source));
		free(source);
	}
	fit(&layout, terminal_width(), sort_key);
	return layout;
}

static void print_names(const struct table_layout *layout, const char *name, const char *source,
			enum style style)
{
	size_t used = terminal_print_name(name, layout->name),
	       column = MIN(layout->name, WIDEST_PADDING);
	if (layout->source && *source) {
		printf("%*s%s", (int)(MAX(column, used) - used + GAP), "", terminal_style(style));
		escape_print(stdout, source);
	}
	printf("%s\n", terminal_style(STYLE_PLAIN));
}

static bool is_doubtful(const struct profile_row *row)
{
	return row->measures[MEASURE_UNCERTAIN] > row->measures[MEASURE_TOTAL] / 10;
}

static char footnote_of(enum measure measure, const struct function *function,
			const struct profile_row *row)
{
	if (measure == MEASURE_TOTAL && is_doubtful(row))
		return '?';
	if (measure == MEASURE_CALLS && function->partial)
		return '*';
	return measure == MEASURE_CALLS && row->in_progress ? '+' : ' ';
}

static void print_row(const struct table_layout *layout, const struct function *function,
		      const struct profile_row *row)
{
	for (const struct report_column *column = columns; column < columns + COUNT_OF(columns);
	     column++) {
		uint64_t value = row->measures[column->measure];
		struct unit_text label =
			column->measure == MEASURE_CALLS
				? units_count(value)
				: units_duration(value,
						 measure_resolution(layout->catalog, function,
								    column->measure));
		if ((measure_is_latency(column->measure) && !row->timed) ||
		    (is_state(column->measure) && !state_times_are_known(&row->states)))
			label = (struct unit_text){ "-" };
		if (layout->widths[column->measure])
			printf("%*s%c ", (int)layout->widths[column->measure], label.text,
			       footnote_of(column->measure, function, row));
	}
	char *source = source_of(function);
	print_names(layout, function->name, source, STYLE_DIM);
	free(source);
}

void report_table_print(const struct catalog *catalog, const struct profile_row *rows, size_t count,
			size_t shown, enum measure sort_key, bool has_states)
{
	struct table_layout layout = plan(catalog, rows, shown, sort_key, has_states);
	bool doubtful = false, partial = false, in_progress = false;
	fputs(terminal_style(STYLE_BOLD), stdout);
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		if (layout.widths[columns[i].measure])
			printf("%*s  ", (int)layout.widths[columns[i].measure], columns[i].title);
	print_names(&layout, "Function", "Source", STYLE_BOLD);
	for (const struct profile_row *row = rows; row < rows + shown; row++) {
		const struct function *function = &catalog->functions.items[row->function];
		print_row(&layout, function, row);
		partial |= function->partial;
		in_progress |= footnote_of(MEASURE_CALLS, function, row) == '+';
		doubtful |= is_doubtful(row);
	}
	print_rows_left(shown, count);
	if (partial)
		puts("* Partial: not traced all the time, and otherwise part of its callers' self "
		     "time.");
	if (in_progress)
		puts("+ And calls already in progress at the start, which add time but are not "
		     "counted.");
	if (doubtful)
		puts("? Over a tenth of this time is uncertain: calls ended unseen, by a tail "
		     "call\n"
		     "  into untraced code, an exception, longjmp or the end of the program.");
	struct profile_totals all = profile_add_up(rows, count);
	if (all.uncertain > all.self / 10)
		puts("  A build with -fno-optimize-sibling-calls makes no tail calls.");
}
