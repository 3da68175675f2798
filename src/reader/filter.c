#include "reader/filter.h"

#include <fnmatch.h>

#include "base/units.h"

static bool has_pattern(const struct read_filter *filter, enum pattern_kind kind)
{
	vec_each (pattern, &filter->patterns)
		if (pattern->kind == kind)
			return true;
	return false;
}

bool read_filter_by_thread(const struct read_filter *filter)
{
	return has_pattern(filter, PATTERN_THREAD) || has_pattern(filter, PATTERN_PID);
}

bool read_filter_needs_thread_names(const struct read_filter *filter)
{
	vec_each (pattern, &filter->patterns)
		if (pattern->kind == PATTERN_THREAD && !is_number(pattern->text))
			return true;
	return false;
}

static bool any_id_matches(struct read_filter *filter, enum pattern_kind kind, uint32_t id,
			   const char *name)
{
	bool any = !has_pattern(filter, kind);
	vec_each (pattern, &filter->patterns)
		if (pattern->kind == kind &&
		    (is_number(pattern->text) ? strtoull(pattern->text, NULL, 10) == id
					      : !fnmatch(pattern->text, name, 0)))
			any = pattern->matched = true;
	return any;
}

uint32_t read_filter_choose_threads(struct read_filter *filter, const struct trace *trace)
{
	uint32_t count = 0;
	vec_each (thread, &trace->threads) {
		uint32_t pid = trace->processes.items[thread->process].pid;
		bool by_thread = any_id_matches(filter, PATTERN_THREAD, thread->tid, thread->name);
		bool by_process = any_id_matches(filter, PATTERN_PID, pid, thread->name);
		vec_push(&filter->threads, by_thread && by_process);
		count += by_thread && by_process;
	}
	return count;
}

static bool wants_thread(struct selection *selection, uint32_t thread)
{
	const struct read_filter *filter = (struct read_filter *)selection;
	return thread < filter->threads.count && filter->threads.items[thread];
}

static uint8_t kinds_that_match(struct read_filter *filter, uint32_t function)
{
	const char *name =
		catalog_name(filter->catalog, catalog_code_of(filter->catalog, function));
	uint8_t kinds = 1 << PATTERN_KINDS;
	vec_each (pattern, &filter->patterns) {
		if (pattern->kind < PATTERN_FUNCTION)
			continue;
		if (name_fit(pattern->text, name) != FIT_NONE) {
			kinds |= (uint8_t)(1 << pattern->kind);
			pattern->matched = true;
		}
		if (!pattern->matched)
			suggestions_consider_function(&pattern->suggestions, pattern->text, name);
	}
	return kinds;
}

static bool function_matches(struct selection *selection, uint32_t function, enum pattern_kind kind)
{
	struct read_filter *filter = (struct read_filter *)selection;
	vec_extend(&filter->functions, (size_t)function + 1);
	if (!filter->functions.items[function])
		filter->functions.items[function] = kinds_that_match(filter, function);
	return filter->functions.items[function] >> kind & 1;
}

static bool wants_function(struct selection *selection, uint32_t function)
{
	return function_matches(selection, function, PATTERN_FUNCTION);
}

static bool hides_function(struct selection *selection, uint32_t function)
{
	return function_matches(selection, function, PATTERN_HIDE);
}

struct sink *read_filter_begin(struct read_filter *filter, const struct trace *trace,
			       struct sink *sink, struct replay *replay)
{
	filter->catalog = trace->catalog;
	filter->selection = (struct selection){
		.inner = sink,
		/* The recorder keeps a call when it cannot tell whether its limits exclude it, so
		 * they are applied again here. */
		.min_duration = MAX(filter->min_duration, trace->options.min_duration),
		.max_depth = trace->options.max_depth,
		.catalog = trace->catalog,
		.wants_thread = read_filter_by_thread(filter) ? wants_thread : NULL,
		.wants_function = has_pattern(filter, PATTERN_FUNCTION) ? wants_function : NULL,
		.hides_function = has_pattern(filter, PATTERN_HIDE) ? hides_function : NULL,
	};
	replay->from = MAX(filter->from, trace->options.delay);
	replay->to = filter->to;
	replay->compensate = filter->compensate;
	replay->sets_doubt_apart = filter->sets_doubt_apart;
	return selection_init(&filter->selection);
}

void read_filter_end(struct read_filter *filter, struct trace *trace, const struct replay *replay)
{
	/* The selection never asks about a function that ran only inside a wanted one, but its
	 * pattern must still count as matched. */
	if (filter->selection.wants_function || filter->selection.hides_function)
		for (uint32_t i = 0; i < trace->catalog->functions.count; i++)
			wants_function(&filter->selection, i);
	selection_free(&filter->selection);
	filter->threads.count = 0;
	if (filter->from > trace_end(trace))
		trace_warn(trace, "--from is past the end of the trace, at %s",
			   units_time(trace_end(trace)).text);
	if (replay->from || replay->to)
		trace->events_read = replay->events_seen;
}

void read_filter_warn_of_unmatched(const struct read_filter *filter, string_vec *warnings)
{
	static const char *const kinds[PATTERN_KINDS] = { "thread", "pid", "function", "hide" };
	vec_each (pattern, &filter->patterns) {
		if (pattern->matched)
			continue;
		const char *hint =
			pattern->kind >= PATTERN_FUNCTION ? "" : "; 'fluoro info' lists what did";
		char *text = xasprintf("--%s '%s' matches nothing that ran%s", kinds[pattern->kind],
				       pattern->text, hint);
		vec_push(warnings, suggestions_append(&pattern->suggestions, text));
	}
}

void read_filter_free(struct read_filter *filter)
{
	vec_each (pattern, &filter->patterns)
		suggestions_free(&pattern->suggestions);
	vec_free(&filter->patterns);
	vec_free(&filter->threads);
	vec_free(&filter->functions);
}
