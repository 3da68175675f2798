/* Prints `fluoro slow NAME` for people: the list, the histograms, and then each call. */
#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "cli/slow/slow.h"

enum { BAR_WIDTH = 40, BLAMES_SHOWN = 6, MARKS_SHOWN = 8, HISTOGRAMS_SHOWN = 5, INDENT = 2 };
enum { NARROWEST_NAME = 24 };
/* The percentage of the extra time that a function needs to get a line of its own. */
#define LEAST_BLAME 2.0

static const char *const reasons[] = { [REASON_LONGER] = "ran longer",
				       [REASON_MORE_OFTEN] = "ran more often",
				       [REASON_BOTH] = "longer and more",
				       [REASON_NEW] = "not usually run",
				       [REASON_UNKNOWN] = "" };

static const char *const no_causes[] = { [VERDICT_TYPICAL] = "(none: a typical call)",
					 [VERDICT_SPREAD] = "(no single one)",
					 [VERDICT_LEFT_RING] = "(unknown: longer than the ring)",
					 [VERDICT_TOO_COARSE] = "(no single one)",
					 [VERDICT_UNASSIGNED] = "(unknown: an end was not seen)" };

/* Capped at 100%: one function can gain more than the whole call did, if others were faster. */
static double share_of_extra(const struct explanation *explanation, const struct blame *blame)
{
	return percent_of(MIN(blame->extra, explanation->extra), explanation->extra);
}

static struct unit_text mean_count(double count)
{
	struct unit_text label = units_count((uint64_t)llround(count));
	if (count < 10 && fabs(count - round(count)) >= 0.01)
		snprintf(label.text, sizeof label.text, "%.2g", count);
	return label;
}

static void print_name(const struct slow_calls *slow, uint32_t function)
{
	terminal_print_name(slow_name(slow, function), terminal_width());
}

static void end_with_state(const struct slow_calls *slow, const struct explanation *explanation,
			   int used)
{
	char *summary = slow_state_summary(slow, explanation);
	terminal_end_with_name(summary, used);
	free(summary);
}

static void print_list(const struct slow_calls *slow)
{
	int width = 0;
	vec_each (explanation, &slow->explanations)
		if (explanation->collected->has_argument)
			width = MAX(
				MAX(width, (int)strlen("  Argument")),
				snprintf(NULL, 0, "  %" PRIu64, explanation->collected->argument));
	print_heading("%5s  %8s  %7s  %7s  %7s%*s  Cause", "Call", "Duration", "Extra", "Start",
		      "Thread", width, width ? "Argument" : "");
	vec_each (explanation, &slow->explanations) {
		const struct collected_call *collected = explanation->collected;
		int used = printf("%5td  %8s  %7s  %7s  %7u",
				  explanation - slow->explanations.items + 1,
				  units_duration(collected->call.duration,
						 catalog_resolution(&slow->reader.catalog,
								    collected->pick.function))
					  .text,
				  explanation->compared ? units_time(explanation->extra).text : "",
				  units_time(collected->start).text,
				  reader_thread(&slow->reader, collected->pick.thread).thread->tid);
		used += collected->has_argument
				? printf("%*" PRIu64 "  ", width, collected->argument)
				: printf("%*s  ", width, "");
		enum verdict verdict = explanation_verdict(explanation, &slow->reader.catalog);
		if (verdict == VERDICT_STATE)
			end_with_state(slow, explanation, used);
		else if (verdict != VERDICT_FUNCTION)
			puts(no_causes[verdict]);
		else
			terminal_end_with_name(slow_name(slow, explanation->cause.function), used);
	}
	putchar('\n');
}

static void print_histogram(struct histogram *durations, uint64_t resolution)
{
	struct histogram_band bands[HISTOGRAM_BAND_LIMIT];
	size_t count = histogram_bands(durations, resolution, bands);
	uint64_t most = 1;
	for (size_t i = 0; i < count; i++)
		most = MAX(most, bands[i].count);
	int width = (int)strlen(units_count(most).text);
	for (size_t i = 0; i < count; i++) {
		/* One line stands for a run of empty bands. The last band is never empty. */
		uint64_t from = bands[i].from;
		while (!bands[i].count && !bands[i + 1].count)
			i++;
		printf("  %7s to %7s  %*s", units_time(from).text, units_time(bands[i].to).text,
		       width, units_count(bands[i].count).text);
		int length = (int)ceil(percent_of(bands[i].count, most) * (int)BAR_WIDTH / 100);
		for (int column = 0; column < length; column++)
			fputs(column ? "#" : "  #", stdout);
		putchar('\n');
	}
}

static void print_match(const struct slow_calls *slow, struct matched_function *match)
{
	struct histogram *durations = &match->durations;
	uint64_t resolution = catalog_resolution(&slow->reader.catalog, match->function);
	fputs(terminal_style(STYLE_BOLD), stdout);
	print_name(slow, match->function);
	printf("%s: %s %scall%s", terminal_style(STYLE_PLAIN), units_count(durations->count).text,
	       match->partial ? "whole " : "", plural(durations->count));
	if (durations->count)
		printf(", p50 %s, p90 %s, p99 %s, max %s",
		       units_duration(histogram_percentile(durations, 50), resolution).text,
		       units_duration(histogram_percentile(durations, 90), resolution).text,
		       units_duration(histogram_percentile(durations, 99), resolution).text,
		       units_duration(durations->max, resolution).text);
	putchar('\n');
	if (durations->count > 1)
		print_histogram(durations, resolution);
	if (match->nested)
		printf("  Not counted: %s recursive call%s within these; --nested counts each.\n",
		       units_count(match->nested).text, plural(match->nested));
	if (match->partial)
		printf("  Not counted: %s call%s that began before or ended after what was "
		       "read%s;\n"
		       "  the longest part is %s.\n",
		       units_count(match->partial).text, plural(match->partial),
		       resolution ? ", or in a hold-up" : "",
		       units_time(match->longest_partial).text);
	putchar('\n');
}

static int compare_matches(const void *left, const void *right)
{
	const struct matched_function *a = left, *b = right;
	return a->durations.max != b->durations.max ? COMPARE(b->durations.max, a->durations.max)
						    : COMPARE(a->function, b->function);
}

static void print_matches(struct slow_calls *slow)
{
	size_t count = slow->selector.matches.count;
	vec_sort(&slow->selector.matches, compare_matches);
	for (size_t i = 0; i < MIN(count, HISTOGRAMS_SHOWN); i++)
		print_match(slow, &slow->selector.matches.items[i]);
	if (count > HISTOGRAMS_SHOWN)
		printf("... and %s more with faster calls\n\n",
		       units_count(count - HISTOGRAMS_SHOWN).text);
}

static void print_values(const struct call_values *values)
{
	struct value_list list = { 0 };
	struct output out = { .file = stdout };
	values_decode(values, &list);
	vec_each (value, &list.arguments) {
		output_text(&out, value == list.arguments.items ? "  Values:   " : "            ");
		value_print_named(&out, value);
		output_text(&out, "\n");
	}
	if (list.result.name) {
		output_text(&out, "  Result:   ");
		value_print(&out, &list.result);
		output_text(&out, "\n");
	}
	output_finish(&out);
	value_list_free(&list);
}

static void print_call_heading(const struct slow_calls *slow, const struct explanation *explanation)
{
	const struct collected_call *collected = explanation->collected;
	struct thread_origin origin = reader_thread(&slow->reader, collected->pick.thread);
	printf("%sCall %td: ", terminal_style(STYLE_BOLD),
	       explanation - slow->explanations.items + 1);
	print_name(slow, collected->pick.function);
	uint64_t resolution = catalog_resolution(&slow->reader.catalog, collected->pick.function);
	printf(" took %s", units_duration(collected->call.duration, resolution).text);
	if (explanation->compared)
		printf("; a typical call takes %s",
		       units_duration(explanation->typical, resolution).text);
	else
		fputs("; there is no other call to compare it with", stdout);
	printf("%s\n  Start:    %.6f s", terminal_style(STYLE_PLAIN),
	       (double)collected->start / 1e9);
	if (slow->reader.traces.count > 1) {
		fputs(" into ", stdout);
		escape_print(stdout, origin.trace->path);
	}
	if (*origin.thread->name)
		print_line(", in thread %u (%s) of process %u", origin.thread->tid,
			   origin.thread->name, origin.process->pid);
	else
		printf(", in thread %u of process %u\n", origin.thread->tid, origin.process->pid);
	if (collected->caller != NO_CALLER)
		terminal_end_with_name(slow_name(slow, collected->caller), printf("  Caller:   "));
	if (collected->has_argument)
		printf("  Argument: %" PRIu64 " (0x%" PRIx64 ")\n", collected->argument,
		       collected->argument);
	print_values(&collected->values);
}

static void print_marks(const struct collected_call *collected)
{
	vec_each (mark, &collected->context) {
		char *text = mark_describe(mark);
		printf("  %-9s %s\n", mark->kind == MARK_SPAN_BEGIN ? "Within:" : "After:", text);
		free(text);
	}
	for (size_t i = 0; i < MIN(collected->marks.count, MARKS_SHOWN); i++) {
		const struct mark *mark = &collected->marks.items[i];
		char *text = mark_describe(mark);
		printf("  %-9s %s, %s in\n", i ? "" : "Marks:", text,
		       units_time(mark->time - MIN(mark->time, collected->start)).text);
		free(text);
	}
	if (collected->mark_count > MARKS_SHOWN)
		printf("            ... and %s more\n",
		       units_count(collected->mark_count - MARKS_SHOWN).text);
}

static void print_reason(const struct blame *cause)
{
	if (cause->reason == REASON_NEW)
		puts("            A typical call does not call it.");
	else if (cause->reason == REASON_LONGER)
		printf("            It ran longer: %s, against %s in a typical call.\n",
		       units_time(cause->time).text, units_time(cause->typical_time).text);
	else if (cause->reason != REASON_UNKNOWN)
		printf("            It ran %smore often: %s time%s, against %s in a typical "
		       "call.\n",
		       cause->reason == REASON_BOTH ? "longer and " : "",
		       units_count(cause->calls).text, plural(cause->calls),
		       mean_count(cause->typical_calls).text);
}

static void print_unassigned(const struct slow_calls *slow, const struct explanation *explanation,
			     const char *what)
{
	const uint32_t *candidates =
		slow->reader.catalog.functions.items[explanation->cause.function].candidates;
	printf("  Cause:    unknown: %.0f%% of the %s came after the last event of\n            ",
	       share_of_extra(explanation, &explanation->cause), what);
	print_name(slow, candidates[0] - 1);
	fputs(", whose end was not seen.\n            It may belong to that call, or to a caller "
	      "up to ",
	      stdout);
	print_name(slow, candidates[1] - 1);
	puts(".\n            After a tail call, a build with -fno-optimize-sibling-calls tells "
	     "which.");
}

static void print_cause(const struct slow_calls *slow, const struct explanation *explanation)
{
	const struct blame *cause = &explanation->cause;
	const char *what = explanation->compared ? "extra time" : "time";
	enum verdict verdict = explanation_verdict(explanation, &slow->reader.catalog);
	if (verdict == VERDICT_LEFT_RING) {
		puts("  Cause:    unknown; record with a larger --ring, or with --overhead or "
		     "--min-duration");
		return;
	}
	if (verdict == VERDICT_TOO_COARSE) {
		printf("  Cause:    unknown: the times inside this call are too coarse for its "
		       "%s;\n"
		       "            record with a finer --resolution, or without\n",
		       what);
		return;
	}
	if (verdict == VERDICT_SPREAD) {
		printf("  Cause:    no single function has half of the %s\n", what);
		return;
	}
	if (verdict == VERDICT_UNASSIGNED) {
		print_unassigned(slow, explanation, what);
		return;
	}
	printf("  Cause:    %s", terminal_style(STYLE_NOTICE));
	print_name(slow, cause->function);
	printf("%s%s, with %.0f%% of the %s\n", terminal_style(STYLE_PLAIN),
	       cause->function == explanation->collected->pick.function
		       ? " itself or untraced code that it calls"
		       : "",
	       share_of_extra(explanation, cause), what);
	print_reason(cause);
}

static void print_caveats(const struct collected_call *collected)
{
	if (collected->call.missing)
		printf("  Its first %s had left the ring. What follows is of the rest.\n",
		       units_time(collected->call.missing).text);
	if (collected->call.uncertain > collected->call.duration / 10)
		printf("  Its end was not seen: it may have lasted up to %s longer.\n",
		       units_time(collected->call.uncertain).text);
	if (slow_suspended(collected) > collected->call.duration / 10)
		printf("  Its stack was suspended for another %s, which is not counted.\n",
		       units_time(slow_suspended(collected)).text);
}

static const char *why(const struct blame *blame)
{
	if (blame->state == STATE_BLOCKED || blame->state == STATE_PREEMPTED)
		return blame->state == STATE_BLOCKED ? "was blocked" : "was preempted";
	return reasons[blame->reason];
}

static void print_blames(const struct slow_calls *slow, const struct explanation *explanation)
{
	size_t shown = MIN(explanation->blames.count, 1);
	while (shown < MIN(explanation->blames.count, BLAMES_SHOWN) &&
	       share_of_extra(explanation, &explanation->blames.items[shown]) >= LEAST_BLAME)
		shown++;
	fputs("\n  ", stdout);
	print_heading("%7s  %5s  %9s  %7s  %-15s  Function, by self time", "Extra", "Share",
		      "Calls", "Usually", "Why");
	struct blame rest = { 0 };
	vec_each (blame, &explanation->blames) {
		if (blame >= explanation->blames.items + shown) {
			rest.extra += blame->extra;
			continue;
		}
		int used =
			printf("  %7s  %4.0f%%  %9s  %7s  %-15s  ", units_time(blame->extra).text,
			       share_of_extra(explanation, blame), units_count(blame->calls).text,
			       mean_count(blame->typical_calls).text, why(blame));
		terminal_end_with_name(slow_name(slow, blame->function), used);
	}
	if (share_of_extra(explanation, &rest) >= LEAST_BLAME)
		printf("  %7s  %4.0f%%  %35s  ... %s more\n", units_time(rest.extra).text,
		       share_of_extra(explanation, &rest), "",
		       units_count(explanation->blames.count - shown).text);
}

struct subtree_printing {
	const struct slow_calls *slow;
	uint64_t whole, least;
};

static bool print_node(void *context, const struct tree_node *node)
{
	const struct subtree_printing *printing = context;
	if (node->total < printing->least)
		return false;
	int used = printf("  %7s  %4.0f%%  %9s  %7s  ", units_time(node->total).text,
			  percent_of(node->total, printing->whole), units_count(node->calls).text,
			  units_time(node->self).text);
	/* Where indenting would leave no room for the name, the depth is given as a number. */
	size_t taken = (size_t)used + NARROWEST_NAME, indent = (size_t)(node->depth - 1) * INDENT;
	size_t room = MAX(MIN(terminal_width(), 200), taken) - taken;
	used += printf("%*s", (int)MIN(indent, room), "");
	if (indent > room)
		used += printf("[%u] ", node->depth);
	terminal_end_with_name(slow_name(printing->slow, node->function), used);
	return true;
}

static void print_call(const struct slow_calls *slow, const struct explanation *explanation,
		       double min_share)
{
	const struct collected_call *collected = explanation->collected;
	print_call_heading(slow, explanation);
	print_marks(collected);
	if (explanation_verdict(explanation, &slow->reader.catalog) == VERDICT_STATE)
		slow_print_state_cause(slow, explanation);
	else if (explanation->extra)
		print_cause(slow, explanation);
	slow_print_states(slow, explanation);
	print_caveats(collected);
	if (explanation->extra && explanation->compared)
		print_blames(slow, explanation);
	fputs("\n  ", stdout);
	print_heading("%7s  %5s  %9s  %7s  Subtree", "Total", "Share", "Calls", "Self");
	tree_walk(&collected->tree, print_node,
		  &(struct subtree_printing){ slow, collected->call.duration,
					      share_of(collected->call.duration, min_share) });
	if (!collected->tree.max_depth)
		puts("  It has too many paths to keep: later ones are in their callers' self "
		     "time.");
	if (explanation < vec_last(&slow->explanations))
		putchar('\n');
}

void slow_print_text(struct slow_calls *slow, double min_share)
{
	if (slow->explanations.count)
		print_list(slow);
	print_matches(slow);
	vec_each (explanation, &slow->explanations)
		print_call(slow, explanation, min_share);
	if (reader_presumed_running(&slow->reader))
		putchar('\n');
	spent_print_note(&slow->reader);
}
