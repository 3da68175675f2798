#include "analysis/slow/passes.h"

bool slow_read_calls(struct reader *reader, struct sink *sink, struct error *err)
{
	reader->options.filter.sets_doubt_apart = true;
	if (!reader_read(reader, sink, err))
		return false;
	vec_each (source, &reader->traces)
		if (source->trace->sums_only)
			return fail(err, ERROR_CORRUPT,
				    "%s is an XRay profile, which has sums but no single calls",
				    source->trace->path);
	return true;
}

static bool refuse_name(const struct slow_calls *slow, struct error *err)
{
	const char *name = slow->selector.name;
	struct suggestions suggestions = { 0 };
	bool known = false;
	vec_each (function, &slow->reader.catalog.functions) {
		known |= name_fit(name, function->name) != FIT_NONE;
		suggestions_consider_function(&suggestions, name, function->name);
	}
	char *text = xasprintf("there is no call of '%s' in what was %s", name,
			       known ? "selected" : "recorded");
	if (!known)
		text = suggestions_append(&suggestions, text);
	error_set(err, ERROR_USAGE, "%s", text);
	free(text);
	suggestions_free(&suggestions);
	return false;
}

/* This happens when all that was read lies inside one outer call of a recursive function. */
static bool has_only_nested_calls(const struct selector *selector)
{
	bool nested = false;
	vec_each (match, &selector->matches) {
		if (match->durations.count)
			return false;
		nested |= match->nested > 0;
	}
	return nested;
}

static bool select_again(struct slow_calls *slow, struct error *err)
{
	selector_free(&slow->selector);
	return reader_read(&slow->reader, &slow->selector.sink, err);
}

static bool select_calls(struct slow_calls *slow, struct error *err)
{
	struct selector *selector = &slow->selector;
	selector->catalog = &slow->reader.catalog;
	selector->first_thread = &slow->reader.thread_count;
	selector_init(selector);
	if (!slow_read_calls(&slow->reader, &selector->sink, err) ||
	    (selector_missed_some(selector) && !select_again(slow, err)))
		return false;
	if (!has_only_nested_calls(selector))
		return true;
	selector->nested = true;
	return select_again(slow, err);
}

static bool collect_calls(struct slow_calls *slow, struct error *err)
{
	pick_vec picks = selector_finish(&slow->selector);
	bool any = picks.count;
	collector_init(&slow->collector, &picks, true, &slow->reader.thread_count);
	vec_free(&picks);
	if (!slow->selector.matches.count)
		return refuse_name(slow, err);
	if (!any)
		return true;
	if (!reader_read(&slow->reader, &slow->collector.sink, err))
		return false;
	vec_each (collected, &slow->collector.calls)
		if (!collected->begun)
			return fail(err, ERROR_CORRUPT, "a trace was replaced while it was read");
	slow->explanations = explanations_make(&slow->collector, &slow->reader);
	return explanations_find_holders(&slow->collector, &slow->reader, err);
}

bool slow_calls_explain(struct slow_calls *slow, struct error *err)
{
	return select_calls(slow, err) && collect_calls(slow, err);
}

void slow_calls_free(struct slow_calls *slow)
{
	explanations_free(&slow->explanations);
	collector_free(&slow->collector);
	selector_free(&slow->selector);
	reader_free(&slow->reader);
}
