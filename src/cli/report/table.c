#include "cli/report/table.h"

#include "base/escape.h"
#include "cli/text/print.h"

enum { TIME_WIDTH = 7, GAP = 2, NARROWEST_NAME = 24, WIDEST_PADDING = 48 };

static const struct {
	const char *name, *title;
} columns[MEASURE_COUNT] = {
	[MEASURE_CALLS] = { "calls", "Calls" },
	[MEASURE_TOTAL] = { "total", "Total" },
	[MEASURE_SELF] = { "self", "Self" },
	[MEASURE_UNCERTAIN] = { "uncertain", "Unsure" },
	[MEASURE_MIN] = { "min", "Min" },
	[MEASURE_P50] = { "p50", "p50" },
	[MEASURE_P90] = { "p90", "p90" },
	[MEASURE_P99] = { "p99", "p99" },
	[MEASURE_MAX] = { "max", "Max" },
	[MEASURE_CPU] = { "cpu", "CPU" },
	[MEASURE_BLOCKED] = { "blocked", "Blocked" },
	[MEASURE_PREEMPTED] = { "preempted", "Preempt" },
	[MEASURE_MEAN] = { "mean", "Mean" },
	[MEASURE_P999] = { "p999", "p99.9" },
};

static enum measure measure_named(const char *name, size_t length)
{
	enum measure measure = 0;
	while (measure < MEASURE_COUNT && (strlen(columns[measure].name) != length ||
					   strncmp(columns[measure].name, name, length) != 0))
		measure++;
	return measure;
}

static void add_column(struct table_style *style, enum measure measure)
{
	for (size_t i = 0; i < style->count; i++)
		if (style->columns[i] == measure)
			return;
	style->columns[style->count++] = measure;
}

bool table_style_parse(const char *names, const char *sort, struct table_style *out,
		       struct error *err)
{
	*out = (struct table_style){ .sort_key = sort ? measure_named(sort, strlen(sort))
						      : MEASURE_SELF,
				     .is_chosen = names };
	for (const char *at = names ? names
				    : "calls,total,self,cpu,blocked,preempted,min,p50,p90,p99,max";
	     at; at = *at ? at + 1 : NULL) {
		size_t length = strcspn(at, ",");
		if (measure_named(at, length) == MEASURE_COUNT)
			return fail(err, ERROR_USAGE,
				    "--columns takes a list of " TABLE_MEASURES
				    ", with commas; not '%.*s'",
				    (int)length, at);
		add_column(out, measure_named(at, length));
		at += length;
	}
	if (!names && out->sort_key != MEASURE_COUNT)
		add_column(out, out->sort_key);
	return true;
}

struct table_layout {
	const struct catalog *catalog;
	const struct table_style *style;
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

/* A narrow terminal loses the Min and p90 columns first, then the source, and then the states. It
 * keeps those that were asked for. Names shrink last. */
static void fit(struct table_layout *layout, size_t width)
{
	static const enum measure expendable[] = {
		MEASURE_MIN,       MEASURE_P90, MEASURE_COUNT,
		MEASURE_PREEMPTED, MEASURE_CPU, MEASURE_BLOCKED
	};
	for (size_t i = 0; i < COUNT_OF(expendable) && is_too_wide(layout, width); i++) {
		if (expendable[i] == MEASURE_COUNT)
			layout->source = 0;
		else if (!layout->style->is_chosen && expendable[i] != layout->style->sort_key)
			layout->widths[expendable[i]] = 0;
	}
	size_t others = numbers_width(layout) + (layout->source ? layout->source + GAP : 0);
	layout->name = MIN(layout->name, MAX(width, others + NARROWEST_NAME / 2) - others);
}

static struct table_layout plan(const struct catalog *catalog, const struct profile_row *rows,
				size_t count, const struct table_style *style)
{
	struct table_layout layout = { catalog, style, .name = strlen("Function") };
	for (const enum measure *measure = style->columns; measure < style->columns + style->count;
	     measure++)
		if (!is_state(*measure) || style->has_states || style->is_chosen)
			layout.widths[*measure] =
				*measure == MEASURE_CALLS ? strlen("Calls") : TIME_WIDTH;
	for (const struct profile_row *row = rows; row < rows + count; row++) {
		const struct function *function = &catalog->functions.items[row->function];
		char *source = source_of(function);
		size_t *calls = &layout.widths[MEASURE_CALLS];
		if (*calls)
			*calls =
				MAX(*calls, strlen(units_count(row->measures[MEASURE_CALLS]).text));
		layout.name = MAX(layout.name, terminal_text_width(function->name));
		layout.source = MAX(layout.source, terminal_text_width(source));
		free(source);
	}
	fit(&layout, terminal_width());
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
	for (size_t i = 0; i < layout->style->count; i++) {
		enum measure measure = layout->style->columns[i];
		uint64_t value = row->measures[measure];
		struct unit_text label =
			measure == MEASURE_CALLS
				? units_count(value)
				: units_duration(value, measure_resolution(layout->catalog,
									   function, measure));
		if ((measure_is_latency(measure) && !row->timed) ||
		    (is_state(measure) && !state_times_are_known(&row->states)))
			label = (struct unit_text){ "-" };
		if (layout->widths[measure])
			printf("%*s%c ", (int)layout->widths[measure], label.text,
			       footnote_of(measure, function, row));
	}
	char *source = source_of(function);
	print_names(layout, function->name, source, STYLE_DIM);
	free(source);
}

void report_table_print(const struct catalog *catalog, const struct profile_row *rows, size_t count,
			size_t shown, const struct table_style *style)
{
	struct table_layout layout = plan(catalog, rows, shown, style);
	bool doubtful = false, partial = false, in_progress = false;
	fputs(terminal_style(STYLE_BOLD), stdout);
	for (const enum measure *measure = style->columns; measure < style->columns + style->count;
	     measure++)
		if (layout.widths[*measure])
			printf("%*s  ", (int)layout.widths[*measure], columns[*measure].title);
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
