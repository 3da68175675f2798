#include "report/survey.h"

/* Typical calls are those just below the median of a random sample. */
enum { SAMPLE_SIZE = 512, TYPICAL_LIMIT = 32 };

static __attribute__((noinline)) void meet_functions(struct survey *survey)
{
	while (survey->subject_of.count < survey->catalog->functions.count) {
		uint32_t function = (uint32_t)survey->subject_of.count;
		enum name_fit fit = name_fit(survey->name, catalog_name(survey->catalog, function));
		if (fit)
			vec_push(&survey->subjects,
				 (struct subject){ .function = function, .fit = fit });
		vec_push(&survey->subject_of, fit ? (uint32_t)survey->subjects.count : 0);
	}
}

static __attribute__((noinline)) uint32_t open_call(struct survey *survey, uint32_t thread,
						    uint32_t function)
{
	if (!survey->unused_nodes.count) {
		vec_push(&survey->open, (struct pick){ 0 });
		vec_push(&survey->unused_nodes, (uint32_t)survey->open.count);
	}
	uint32_t node = survey->unused_nodes.items[--survey->unused_nodes.count];
	survey->open.items[node - 1] = (struct pick){ .function = function,
						      .thread = thread,
						      .ordinal = survey->begun.items[thread] };
	return node;
}

static uint32_t begin_call(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct survey *survey = (struct survey *)sink;
	(void)parent;
	thread += *survey->first_thread;
	vec_extend(&survey->begun, (size_t)thread + 1);
	survey->begun.items[thread]++;
	if (unlikely(function >= survey->subject_of.count))
		meet_functions(survey);
	return survey->subject_of.items[function] ? open_call(survey, thread, function) : 0;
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
static uint64_t random_below(struct survey *survey, uint64_t limit)
{
	survey->random += 0x9e3779b97f4a7c15;
	uint64_t mixed = (survey->random ^ survey->random >> 32) * 0xd6e8feb86659fd93;
	return (mixed ^ mixed >> 32) % limit;
}

static void consider(struct survey *survey, struct subject *subject, const struct pick *pick)
{
	histogram_add(&subject->durations, pick->duration);
	if (pick->duration > subject->cutoff || subject->slowest.count < survey->top)
		vec_push(&subject->slowest, *pick);
	if (subject->slowest.count == 2 * (size_t)survey->top) {
		keep_slowest(&subject->slowest, survey->top);
		subject->cutoff = vec_last(&subject->slowest)->duration;
	}
	if (subject->sample.count < SAMPLE_SIZE) {
		vec_push(&subject->sample, *pick);
		return;
	}
	uint64_t place = random_below(survey, subject->durations.count);
	if (place < SAMPLE_SIZE)
		subject->sample.items[place] = *pick;
}

static __attribute__((noinline)) void close_call(struct survey *survey, const struct call *call)
{
	struct pick *pick = &survey->open.items[call->node - 1];
	struct subject *subject =
		&survey->subjects.items[survey->subject_of.items[call->function] - 1];
	pick->duration = call->duration;
	if (!call_is_whole(call)) {
		subject->partial++;
		subject->longest_partial = MAX(subject->longest_partial, call->duration);
	} else if (survey->nested || call->flags & CALL_OUTERMOST) {
		consider(survey, subject, pick);
	} else {
		subject->nested++;
	}
	vec_push(&survey->unused_nodes, call->node);
}

static void end_call(struct sink *sink, const struct call *call)
{
	if (call->node)
		close_call((struct survey *)sink, call);
}

void survey_init(struct survey *survey)
{
	survey->sink = (struct sink){ .begin = begin_call, .end = end_call };
}

bool survey_missed_some(const struct survey *survey)
{
	for (uint32_t function = 0; function < survey->subject_of.count; function++)
		if (!survey->subject_of.items[function] &&
		    name_fit(survey->name, catalog_name(survey->catalog, function)))
			return true;
	return false;
}

static void subject_free(struct subject *subject)
{
	histogram_free(&subject->durations);
	vec_free(&subject->slowest);
	vec_free(&subject->sample);
}

static void keep_best_fits(struct survey *survey)
{
	enum name_fit best = FIT_GLOB;
	vec_each (subject, &survey->subjects) {
		if (!subject->durations.count && !subject->partial && !subject->nested)
			subject->fit = FIT_NONE;
		best = MAX(best, subject->fit);
	}
	subject_vec kept = { 0 };
	vec_each (subject, &survey->subjects) {
		if (subject->fit == best)
			vec_push(&kept, *subject);
		else
			subject_free(subject);
		survey->subject_of.items[subject->function] =
			subject->fit == best ? (uint32_t)kept.count : 0;
	}
	vec_free(&survey->subjects);
	survey->subjects = kept;
}

/* They come from the faster side of the median, where slow calls are least likely to be. */
static void pick_typical(struct subject *subject, pick_vec *picks)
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

pick_vec survey_finish(struct survey *survey)
{
	pick_vec picks = { 0 };
	keep_best_fits(survey);
	vec_each (subject, &survey->subjects)
		vec_each (pick, &subject->slowest)
			vec_push(&picks, *pick);
	keep_slowest(&picks, survey->top);
	for (size_t i = 0, slow = picks.count; i < slow; i++) {
		picks.items[i].slow = true;
		uint32_t subject = survey->subject_of.items[picks.items[i].function] - 1;
		pick_typical(&survey->subjects.items[subject], &picks);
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

void survey_free(struct survey *survey)
{
	vec_each (subject, &survey->subjects)
		subject_free(subject);
	vec_free(&survey->subjects);
	vec_free(&survey->subject_of);
	vec_free(&survey->begun);
	vec_free(&survey->open);
	vec_free(&survey->unused_nodes);
}
