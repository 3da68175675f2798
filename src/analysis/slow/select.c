#include "analysis/slow/select.h"

/* Typical calls are those just below the median of a random sample. */
enum { SAMPLE_SIZE = 512, TYPICAL_LIMIT = 32 };

static __attribute__((noinline)) void meet_functions(struct selector *selector)
{
	while (selector->subject_of.count < selector->catalog->functions.count) {
		uint32_t function = (uint32_t)selector->subject_of.count;
		enum name_fit fit =
			name_fit(selector->name, catalog_name(selector->catalog, function));
		if (fit)
			vec_push(&selector->matches,
				 (struct matched_function){ .function = function, .fit = fit });
		vec_push(&selector->subject_of, fit ? (uint32_t)selector->matches.count : 0);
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
	if (unlikely(function >= selector->subject_of.count))
		meet_functions(selector);
	return selector->subject_of.items[function] ? open_call(selector, thread, function) : 0;
}

static int compare_places(const void *left, const void *right)
{
	const struct pick *a = left, *b = right;
	return a->thread != b->thread ? COMPARE(a->thread, b->thread)
				      : COMPARE(a->ordinal, b->ordinal);
}

static int compare_slowest_first(const void *left, const void *right)
{
	const struct pick *a = left, *b = right;
	return a->duration != b->duration ? COMPARE(b->duration, a->duration)
					  : compare_places(a, b);
}

static void keep_slowest(pick_vec *picks, uint32_t top)
{
	vec_sort(picks, compare_slowest_first);
	picks->count = MIN(picks->count, top);
}

/* The same sequence in every run, so that a trace always gets the same answer. */
static uint64_t random_below(struct selector *selector, uint64_t limit)
{
	selector->random += 0x9e3779b97f4a7c15;
	uint64_t mixed = (selector->random ^ selector->random >> 32) * 0xd6e8feb86659fd93;
	return (mixed ^ mixed >> 32) % limit;
}

static void consider(struct selector *selector, struct matched_function *subject,
		     const struct pick *pick)
{
	histogram_add(&subject->durations, pick->duration);
	if (pick->duration > subject->cutoff || subject->slowest.count < selector->top)
		vec_push(&subject->slowest, *pick);
	if (subject->slowest.count == 2 * (size_t)selector->top) {
		keep_slowest(&subject->slowest, selector->top);
		subject->cutoff = vec_last(&subject->slowest)->duration;
	}
	if (subject->sample.count < SAMPLE_SIZE) {
		vec_push(&subject->sample, *pick);
		return;
	}
	uint64_t place = random_below(selector, subject->durations.count);
	if (place < SAMPLE_SIZE)
		subject->sample.items[place] = *pick;
}

static __attribute__((noinline)) void close_call(struct selector *selector, const struct call *call)
{
	struct pick *pick = &selector->open.items[call->node - 1];
	struct matched_function *subject =
		&selector->matches.items[selector->subject_of.items[call->function] - 1];
	pick->duration = call->duration;
	if (!call_is_whole(call)) {
		subject->partial++;
		subject->longest_partial = MAX(subject->longest_partial, call->duration);
	} else if (selector->nested || call->flags & CALL_OUTERMOST) {
		consider(selector, subject, pick);
	} else {
		subject->nested++;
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
	for (uint32_t function = 0; function < selector->subject_of.count; function++)
		if (!selector->subject_of.items[function] &&
		    name_fit(selector->name, catalog_name(selector->catalog, function)))
			return true;
	return false;
}

static void subject_free(struct matched_function *subject)
{
	histogram_free(&subject->durations);
	vec_free(&subject->slowest);
	vec_free(&subject->sample);
}

static void keep_best_fits(struct selector *selector)
{
	enum name_fit best = FIT_GLOB;
	vec_each (subject, &selector->matches) {
		if (!subject->durations.count && !subject->partial && !subject->nested)
			subject->fit = FIT_NONE;
		best = MAX(best, subject->fit);
	}
	matched_function_vec kept = { 0 };
	vec_each (subject, &selector->matches) {
		if (subject->fit == best)
			vec_push(&kept, *subject);
		else
			subject_free(subject);
		selector->subject_of.items[subject->function] =
			subject->fit == best ? (uint32_t)kept.count : 0;
	}
	vec_free(&selector->matches);
	selector->matches = kept;
}

/* They come from the faster side of the median, where slow calls are least likely to be. */
static void pick_typical(struct matched_function *subject, pick_vec *picks)
{
	size_t count = subject->sample.count;
	vec_sort(&subject->sample, compare_slowest_first);
	size_t end = MIN(count / 2 + TYPICAL_LIMIT, count - (count + 1) / 4);
	for (size_t i = count / 2; count > 1 && i < end; i++) {
		vec_push(picks, subject->sample.items[i]);
		vec_last(picks)->typical = true;
	}
	vec_free(&subject->sample);
}

pick_vec selector_finish(struct selector *selector)
{
	pick_vec picks = { 0 };
	keep_best_fits(selector);
	vec_each (subject, &selector->matches)
		vec_each (pick, &subject->slowest)
			vec_push(&picks, *pick);
	keep_slowest(&picks, selector->top);
	for (size_t i = 0, slow = picks.count; i < slow; i++) {
		picks.items[i].slow = true;
		uint32_t subject = selector->subject_of.items[picks.items[i].function] - 1;
		pick_typical(&selector->matches.items[subject], &picks);
	}
	/* Of a few calls, one can be both. */
	vec_sort(&picks, compare_places);
	size_t kept = 0;
	vec_each (pick, &picks) {
		if (kept && !compare_places(pick, &picks.items[kept - 1]))
			picks.items[kept - 1].slow = picks.items[kept - 1].typical = true;
		else
			picks.items[kept++] = *pick;
	}
	picks.count = kept;
	return picks;
}

void selector_free(struct selector *selector)
{
	vec_each (subject, &selector->matches)
		subject_free(subject);
	vec_free(&selector->matches);
	vec_free(&selector->subject_of);
	vec_free(&selector->begun);
	vec_free(&selector->open);
	vec_free(&selector->unused_nodes);
}
