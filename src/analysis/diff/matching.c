/* comparison_match of comparison.h: sums the runs up, by the names of their functions. */
#include "analysis/diff/comparison.h"
#include "analysis/diff/stalls.h"

enum { FEWEST_GAPS = 50 };
/* The longer gaps hold the program's own code. */
#define TRACERS_GAPS 0.75

/* One function of one run. */
struct named_run {
	const char *name;
	enum side side;
	size_t run;
	struct run_function *function;
};

/* Those of one name. */
struct namesakes {
	const struct named_run *first, *end;
};

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct named_run *)left)->name,
		      ((const struct named_run *)right)->name);
}

static uint64_t mean_of(uint64_t sum, size_t count)
{
	return (sum + count - 1) / MAX(count, 1);
}

static struct change_side side_of(struct namesakes all, enum side side, size_t runs)
{
	struct change_side sum = { 0 };
	struct histogram durations = { 0 };
	for (const struct named_run *each = all.first; each < all.end; each++) {
		if (each->side != side)
			continue;
		sum.calls += each->function->calls;
		sum.total += each->function->total;
		sum.self += each->function->self;
		state_times_merge(&sum.states, &each->function->states);
		histogram_merge(&durations, &each->function->durations);
	}
	for (size_t state = 0; state < RUN_STATES; state++)
		sum.states.ns[state] = mean_of(sum.states.ns[state], runs);
	sum = (struct change_side){ mean_of(sum.calls, runs),
				    mean_of(sum.total, runs),
				    mean_of(sum.self, runs),
				    histogram_percentile(&durations, 50),
				    histogram_percentile(&durations, 90),
				    histogram_percentile(&durations, 99),
				    state_times_of(sum.states, mean_of(sum.self, runs)) };
	histogram_free(&durations);
	return sum;
}

static struct function_pair pair_of(const struct comparison *comparison, struct namesakes all,
				    const struct change *change, enum time_part part)
{
	run_times_vec runs[SIDES] = { 0 };
	int64_t own_waits = 0;
	for (const struct named_run *each = all.first; each < all.end; each++) {
		vec_extend(&runs[each->side], each->run + 1);
		struct run_times *run = &runs[each->side].items[each->run];
		run_function_times(each->function, part, &run->times);
		run->calls += part == PART_BLOCKED ? each->function->blocked[part].count
						   : each->function->durations.count;
		own_waits += each->function->own_waits;
	}
	for (enum side side = OLD; side < SIDES; side++)
		vec_extend(&runs[side], comparison->runs[side].count);
	struct function_pair pair = function_pair_make(runs, part);
	pair.own_waits = own_waits > 0;
	for (enum side side = OLD; side < SIDES; side++) {
		pair.self[side] = (double)change->sides[side].self;
		vec_each (run, &runs[side])
			histogram_free(&run->times);
		vec_free(&runs[side]);
	}
	return pair;
}

static void add_change(struct comparison *comparison, struct namesakes all)
{
	struct conditions *conditions = &comparison->conditions;
	struct change change = { .name = all.first->name };
	for (enum side side = OLD; side < SIDES; side++) {
		change.sides[side] = side_of(all, side, comparison->runs[side].count);
		comparison->traced[side] += change.sides[side].self;
	}
	if (!change_ran(&change, OLD) && !change_ran(&change, NEW))
		return;
	change.pairs[0] =
		pair_of(comparison, all, &change, comparison->exact ? PART_CPU : PART_ELAPSED);
	if (comparison->exact)
		change.pairs[1] = pair_of(comparison, all, &change, PART_BLOCKED);
	else
		stalls_guess(conditions, &change.pairs[0]);
	for (enum side side = OLD; side < SIDES; side++) {
		const uint64_t *times = change.sides[side].states.ns;
		conditions->working[side] += comparison->exact ? (double)times[STATE_RUNNING] : 0;
		conditions->stalled[side] += (double)times[STATE_PREEMPTED];
	}
	comparison->whole +=
		(double)(change.sides[OLD].self - change.sides[OLD].states.ns[STATE_PREEMPTED]);
	vec_push(&comparison->changes, change);
}

static void note_conditions(struct comparison *comparison, enum side side)
{
	struct conditions *conditions = &comparison->conditions;
	struct histogram gaps = { 0 };
	vec_each (run, &comparison->runs[side]) {
		double threads = 0;
		vec_each (thread, &run->threads)
			threads += thread->time > 0;
		conditions->threads = MAX(conditions->threads, threads);
		conditions->wall[side] += (double)(run->last - MIN(run->first, run->last)) /
					  (double)comparison->runs[side].count;
		histogram_merge(&gaps, &run->gaps);
		comparison->has_states &= reader_has_activity(&run->reader);
		comparison->exact &=
			comparison->has_states && !reader_presumed_running(&run->reader);
	}
	if (gaps.count >= FEWEST_GAPS)
		conditions->tracer_time[side] = histogram_low_mean(&gaps, TRACERS_GAPS);
	histogram_free(&gaps);
}

void comparison_match(struct comparison *comparison)
{
	VEC(struct named_run) all = { 0 };
	comparison->has_states = comparison->exact = true;
	for (enum side side = OLD; side < SIDES; side++) {
		note_conditions(comparison, side);
		for (size_t number = 0; number < comparison->runs[side].count; number++) {
			struct run_profile *run = &comparison->runs[side].items[number];
			for (uint32_t function = 0; function < run->functions.count; function++)
				vec_push(&all,
					 ((struct named_run){
						 catalog_name(&run->reader.catalog, function), side,
						 number, &run->functions.items[function] }));
		}
	}
	vec_sort(&all, compare_names);
	for (size_t first = 0, end = 0; first < all.count; first = end) {
		while (end < all.count && !compare_names(&all.items[first], &all.items[end]))
			end++;
		add_change(comparison, (struct namesakes){ all.items + first, all.items + end });
	}
	vec_free(&all);
	vec_each (change, &comparison->changes)
		comparison->conditions.steady += change->pairs[0].steady[OLD];
	vec_each (change, &comparison->changes)
		conditions_add(&comparison->conditions, &change->pairs[0]);
}
