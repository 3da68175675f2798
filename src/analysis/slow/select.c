#include "analysis/slow/select.h"

static __attribute__((noinline)) void match_new_functions(struct selector *selector)
{
	while (selector->match_of.count < selector->catalog->functions.count) {
		uint32_t function = (uint32_t)selector->match_of.count;
		enum name_fit fit =
			name_fit(selector->name, catalog_name(selector->catalog, function));
		if (fit)
			vec_push(&selector->matches,
				 (struct matched_function){ .function = function, .fit = fit });
		vec_push(&selector->match_of, fit ? (uint32_t)selector->matches.count : 0);
	}
}

static __attribute__((noinline)) uint32_t open_call(struct selector *selector, uint32_t thread,
						    uint32_t function)
{
	if (!selector->unused_nodes.count) {
		vec_push(&selector->open, (struct pick){ 0 });
		vec_push(&selector->unused_nodes, (uint32_t)selector->open.count);
	}
	uint32_t node = selector->unused_nodes.items[--selector->unused_nodes.count];
	selector->open.items[node - 1] = (struct pick){ .function = function,
							.thread = thread,
							.ordinal = selector->begun.items[thread] };
	return node;
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct selector *selector = (struct selector *)sink;
	(void)parent;
	thread += *selector->first_thread;
	vec_extend(&selector->begun, (size_t)thread + 1);
	selector->begun.items[thread]++;
	if (unlikely(function >= selector->match_of.count))
		match_new_functions(selector);
	return selector->match_of.items[function] ? open_call(selector, thread, function) : 0;
}

static void sample_call(const struct selector *selector, struct matched_function *match,
			const struct pick *pick)
{
	histogram_add(&match->durations, pick->duration);
	if (pick->duration > match->cutoff || match->slowest.count < selector->top)
		vec_push(&match->slowest, *pick);
	if (match->slowest.count == 2 * (size_t)selector->top) {
		picks_keep_slowest(&match->slowest, selector->top);
		match->cutoff = vec_last(&match->slowest)->duration;
	}
	uint64_t place = sample_place(match->durations.count);
	if (place < SAMPLE_SIZE)
		sample_put(&match->sample, place, *pick);
}

static __attribute__((noinline)) void close_call(struct selector *selector, const struct call *call)
{
	struct pick *pick = &selector->open.items[call->node - 1];
	struct matched_function *match =
		&selector->matches.items[selector->match_of.items[call->function] - 1];
	pick->duration = call_latency(call);
	if (!call_has_latency(call)) {
		match->partial++;
		match->longest_partial = MAX(match->longest_partial, call->duration);
	} else if (selector->nested || call->flags & CALL_OUTERMOST) {
		sample_call(selector, match, pick);
	} else {
		match->nested++;
	}
	vec_push(&selector->unused_nodes, call->node);
}

static void end_call(struct sink *sink, const struct call *call)
{
	if (call->node)
		close_call((struct selector *)sink, call);
}

void selector_init(struct selector *selector)
{
	selector->sink = (struct sink){ .begin = begin_call, .end = end_call };
}

bool selector_missed_some(const struct selector *selector)
{
	for (uint32_t function = 0; function < selector->match_of.count; function++)
		if (!selector->match_of.items[function] &&
		    name_fit(selector->name, catalog_name(selector->catalog, function)))
			return true;
	return false;
}

static void match_free(struct matched_function *match)
{
	histogram_free(&match->durations);
	vec_free(&match->slowest);
	vec_free(&match->sample);
}

static void keep_best_fits(struct selector *selector)
{
	enum name_fit best = FIT_GLOB;
	vec_each (match, &selector->matches) {
		if (!match->durations.count && !match->partial && !match->nested)
			match->fit = FIT_NONE;
		best = MAX(best, match->fit);
	}
	matched_function_vec kept = { 0 };
	vec_each (match, &selector->matches) {
		if (match->fit == best)
			vec_push(&kept, *match);
		else
			match_free(match);
		selector->match_of.items[match->function] =
			match->fit == best ? (uint32_t)kept.count : 0;
	}
	vec_free(&selector->matches);
	selector->matches = kept;
}

pick_vec selector_finish(struct selector *selector)
{
	pick_vec picks = { 0 };
	keep_best_fits(selector);
	vec_each (match, &selector->matches)
		vec_each (pick, &match->slowest)
			vec_push(&picks, *pick);
	picks_keep_slowest(&picks, selector->top);
	for (size_t i = 0, slow = picks.count; i < slow; i++) {
		picks.items[i].slow = true;
		uint32_t match = selector->match_of.items[picks.items[i].function] - 1;
		picks_add_typical(&picks, &selector->matches.items[match].sample);
	}
	picks_put_in_order(&picks);
	return picks;
}

void selector_free(struct selector *selector)
{
	vec_each (match, &selector->matches)
		match_free(match);
	vec_free(&selector->matches);
	vec_free(&selector->match_of);
	vec_free(&selector->begun);
	vec_free(&selector->open);
	vec_free(&selector->unused_nodes);
}
