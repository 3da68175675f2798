/* Prints `fluoro diff` for people. */
#include <math.h>

#include "cli/diff/diff.h"

enum { NAMES_LISTED = 10, WIDE_ENOUGH_FOR_ALL = 110 };

static struct unit_text growth(double percent)
{
	struct unit_text label = { "0%" };
	if (percent >= 900)
		snprintf(label.text, sizeof label.text, percent < 1e7 ? "x%.0f" : "x%.0e",
			 percent / 100 + 1);
	else if (fabs(percent) > 0.5)
		snprintf(label.text, sizeof label.text, "%+.0f%%", percent);
	return label;
}

/* "+12%", "x14", or "=" if the two are equal. */
static struct unit_text relative(uint64_t old, uint64_t new)
{
	if (!old || !new)
		return (struct unit_text){ "" };
	return old == new ? (struct unit_text){ "=" }
			  : growth(100 * ((double)new / (double)old - 1));
}

/* The verdict, followed by the change beyond noise, or by the size of the noise if that is all. */
static struct unit_text verdict_of(const struct change *change)
{
	struct unit_text label, size = { "" };
	if (change->verdict == VERDICT_NO_SLED)
		return (struct unit_text){ "no sled" };
	if (change->percent != 0)
		size = growth(change->percent);
	else if (change->noise > 0 && change->noise < 999)
		snprintf(size.text, sizeof size.text, "<%.0f%%", change->noise);
	snprintf(label.text, sizeof label.text, "%.8s %.8s", diff_verdict_name(change->verdict),
		 size.text);
	return label;
}

static uint64_t time_of(const struct change_side *side)
{
	return side->self - side->states.ns[STATE_PREEMPTED];
}

static struct unit_text time_or_blank(const struct change_side *side)
{
	return side->calls || side->self ? units_time(time_of(side)) : (struct unit_text){ "" };
}

static void print_sides(const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	for (enum side side = OLD; side < SIDES; side++) {
		uint64_t calls = 0;
		vec_each (change, &comparison->changes)
			calls += change->sides[side].calls;
		size_t runs = comparison->runs[side].count;
		char *others = xasprintf(" and %zu more, on average", runs - 1);
		print_line("%s: %s call%s, %s traced, in %s%s", side == OLD ? "Old" : "New",
			   units_count(calls).text, plural(calls),
			   units_time(comparison->traced[side]).text,
			   comparison->runs[side].items->reader.options.paths[0],
			   runs > 1 ? others : "");
		free(others);
	}
	if (comparison->has_states)
		puts("Self times leave out preemption.");
	for (enum side side = OLD; side < SIDES; side++) {
		double slowdown = conditions_slowdown(&comparison->conditions, side);
		if (slowdown > LEAST_SLOWDOWN)
			printf("The machine seems to have been %.0f%% slower in the %s run.\n",
			       100 * (slowdown - 1), side == OLD ? "old" : "new");
	}
}

static void print_row(const struct change *change, int calls_width, bool wide)
{
	const struct change_side *old = &change->sides[OLD], *new = &change->sides[NEW];
	fputs(terminal_style(!change->matters     ? STYLE_DIM
			     : change->effect > 0 ? STYLE_NOTICE
						  : STYLE_PLAIN),
	      stdout);
	int used = printf("%-13s  %8s  %8s  %6s  %*s %6s  %6s", verdict_of(change).text,
			  time_or_blank(old).text, time_or_blank(new).text,
			  relative(time_of(old), time_of(new)).text, calls_width,
			  units_count(new->calls ? new->calls : old->calls).text,
			  relative(old->calls, new->calls).text, relative(old->p50, new->p50).text);
	if (wide)
		used += printf("  %6s", relative(old->p90, new->p90).text);
	used += printf("  %6s  ", relative(old->p99, new->p99).text);
	char *name = concat(change->name, change->part == PART_BLOCKED ? " (blocked)" : "", NULL);
	terminal_end_with_name(name, used);
	free(name);
	fputs(terminal_style(STYLE_PLAIN), stdout);
}

static void print_table(const struct comparison *comparison, size_t shown)
{
	const struct change *changes = comparison->changes.items;
	bool wide = terminal_width() >= WIDE_ENOUGH_FOR_ALL;
	int calls_width = (int)strlen("Calls");
	for (size_t i = 0; i < shown; i++) {
		uint64_t calls = MAX(changes[i].sides[OLD].calls, changes[i].sides[NEW].calls);
		calls_width = MAX(calls_width, (int)strlen(units_count(calls).text));
	}
	print_heading("\nVerdict        Old self  New self  Change  %*s Change     p50%s     p99  "
		      "Function",
		      calls_width, "Calls", wide ? "     p90" : "");
	for (size_t i = 0; i < shown; i++)
		print_row(&changes[i], calls_width, wide);
	print_rows_left(shown, comparison->changes.count);
}

/* Names the functions with a verdict that the table had no room for. */
static void print_rest(const struct comparison *comparison, size_t shown, enum verdict verdict)
{
	size_t count = 0;
	for (size_t i = shown; i < comparison->changes.count; i++)
		if (comparison->changes.items[i].verdict == verdict && count++ < NAMES_LISTED)
			terminal_end_with_name(comparison->changes.items[i].name,
					       printf("Also %s: ", diff_verdict_name(verdict)));
	if (count > NAMES_LISTED)
		printf("Also %s: %s more\n", diff_verdict_name(verdict),
		       units_count(count - NAMES_LISTED).text);
}

static void print_no_sleds(const struct comparison *comparison)
{
	size_t count = 0;
	vec_each (change, &comparison->changes)
		if (change->verdict == VERDICT_NO_SLED && count++ < NAMES_LISTED)
			terminal_end_with_name(
				change->name,
				printf("No sled in the %s run, so part of its callers: ",
				       change_ran(change, OLD) ? "new" : "old"));
}

static void print_tally(const struct comparison *comparison)
{
	static const struct {
		enum verdict verdict;
		const char *words;
	} kinds[] = { { VERDICT_SLOWER, "slower" },
		      { VERDICT_FASTER, "faster" },
		      { VERDICT_NEW, "new" },
		      { VERDICT_VANISHED, "vanished" },
		      { VERDICT_NO_SLED, "without a sled on one side" },
		      { VERDICT_MINOR, "changed too little to matter" },
		      { VERDICT_NOISE, "within noise" } };
	const char *before = "\nFunctions: ";
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		uint64_t count = 0;
		vec_each (change, &comparison->changes)
			count += change->verdict == kinds[i].verdict;
		if (count) {
			printf("%s%s %s", before, units_count(count).text, kinds[i].words);
			before = ", ";
		}
	}
	puts(".");
}

static void print_outcome(const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	if (!diff->failed)
		printf("Passed: nothing that matters is more than %g%% slower, beyond noise.\n",
		       diff->limit);
	size_t count = 0;
	vec_each (change, &comparison->changes) {
		if (!change->fails || count++ >= NAMES_LISTED)
			continue;
		fputs("Failed: ", stdout);
		terminal_print_name(change->name, terminal_width());
		if (change->verdict == VERDICT_NEW)
			printf(" is new and takes %s.\n",
			       units_time(time_of(&change->sides[NEW])).text);
		else if (change->part == PART_BLOCKED)
			printf(" is blocked for %s longer.\n",
			       units_time((uint64_t)change->effect).text);
		else
			printf(" takes %.0f%% more %stime; the limit is %g%%.\n", change->percent,
			       change->part == PART_CPU ? "CPU " : "", diff->limit);
	}
	if (count > NAMES_LISTED)
		printf("Failed: %s more.\n", units_count(count - NAMES_LISTED).text);
	if (comparison->fails)
		printf("Failed: the changes add %.0f%% to the run; the limit is %g%%.\n",
		       100 * comparison->effect / MAX(comparison->whole, 1), diff->limit);
}

void diff_print_text(const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	size_t shown = MIN(comparison->changes.count, diff->top);
	print_sides(diff);
	print_table(comparison, shown);
	print_rest(comparison, shown, VERDICT_NEW);
	print_rest(comparison, shown, VERDICT_VANISHED);
	print_no_sleds(comparison);
	print_tally(comparison);
	if (diff->has_limit)
		print_outcome(diff);
}
