#include "analysis/diff/comparison.h"

#include <math.h>

/* Only the functions with the most time get several stages, which bounds the memory. */
enum { STAGED_FUNCTIONS = 512, FEWEST_CALLS_IN_A_STAGE = 8 };
/* A smaller change never matters: in a very short run, a few page faults are a large share. */
#define LEAST_EFFECT_NS 1e6

void comparison_init(struct comparison *comparison)
{
	*comparison = (struct comparison){ 0 };
	for (enum side side = OLD; side < SIDES; side++)
		run_profile_init(&comparison->profiles[side]);
}

struct named_row {
	const char *name;
	uint32_t *row;
};

static int compare_entries(const void *left, const void *right)
{
	return strcmp(((const struct named_row *)left)->name,
		      ((const struct named_row *)right)->name);
}

static int compare_largest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static void plan_stages(struct comparison *comparison)
{
	size_t count = comparison->changes.count;
	struct run_profile_row *old = comparison->profiles[OLD].rows.items;
	struct run_profile_row *new = comparison->profiles[NEW].rows.items;
	uint64_t *times = xcalloc(count + STAGED_FUNCTIONS + 1, sizeof *times);
	for (size_t i = 0; i < count; i++)
		times[i] = old[i].sums.self + new[i].sums.self;
	qsort(times, count, sizeof *times, compare_largest_first);
	for (size_t i = 0; i < count; i++) {
		uint64_t calls = MIN(old[i].sums.whole_calls, new[i].sums.whole_calls);
		uint64_t stages = MIN(calls / FEWEST_CALLS_IN_A_STAGE, STAGE_LIMIT);
		if (!stages || old[i].sums.self + new[i].sums.self <= times[STAGED_FUNCTIONS])
			stages = 1;
		run_profile_set_stages(&old[i], (uint32_t)stages);
		run_profile_set_stages(&new[i], (uint32_t)stages);
	}
	free(times);
}

void comparison_match(struct comparison *comparison, const struct catalog *old,
		      const struct catalog *new)
{
	VEC(struct named_row) entries = { 0 };
	for (enum side side = OLD; side < SIDES; side++) {
		struct run_profile *profile = &comparison->profiles[side];
		vec_extend(&profile->row_of, profile->functions.count);
		for (uint32_t function = 0; function < profile->functions.count; function++)
			vec_push(&entries, (struct named_row){
						   catalog_name(side == OLD ? old : new, function),
						   &profile->row_of.items[function] });
	}
	vec_sort(&entries, compare_entries);
	vec_each (entry, &entries) {
		if (entry == entries.items || compare_entries(entry - 1, entry))
			vec_push(&comparison->changes, (struct change){ .name = entry->name });
		*entry->row = (uint32_t)comparison->changes.count - 1;
	}
	vec_free(&entries);
	for (enum side side = OLD; side < SIDES; side++)
		run_profile_group(&comparison->profiles[side], comparison->changes.count);
	plan_stages(comparison);
}

static struct change_side side_of(struct run_profile_row *row)
{
	return (struct change_side){ row->sums.calls,
				     row->sums.total,
				     row->sums.self,
				     histogram_percentile(&row->durations, 50),
				     histogram_percentile(&row->durations, 90),
				     histogram_percentile(&row->durations, 99) };
}

static bool ran(const struct change *change, enum side side)
{
	return change->sides[side].calls || change->sides[side].self;
}

static void judge(const struct conditions *conditions, const struct function_pair *pair,
		  struct change *change)
{
	if (ran(change, OLD) != ran(change, NEW)) {
		change->verdict = ran(change, NEW) ? VERDICT_NEW : VERDICT_VANISHED;
		change->effect = pair->actual[NEW] - pair->actual[OLD];
		return;
	}
	if (pair->calls[OLD] == 0 || pair->calls[NEW] == 0)
		return;
	struct time_change slower = noise_judge(conditions, pair, NEW);
	struct time_change faster = noise_judge(conditions, pair, OLD);
	double gained = slower.after - slower.before, lost = faster.after - faster.before;
	bool grew = gained != lost ? gained > lost : pair->steady[NEW] >= pair->steady[OLD];
	change->noise = 100 * (grew ? slower.noise - 1 : 1 - 1 / faster.noise);
	if (gained == lost)
		return;
	change->verdict = grew ? VERDICT_SLOWER : VERDICT_FASTER;
	change->effect = grew ? gained : -lost;
	change->percent = 100 * change->effect / MAX(grew ? slower.before : faster.after, 1);
}

static double self_change(const struct change *change)
{
	return fabs((double)change->sides[NEW].self - (double)change->sides[OLD].self);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	if (a->matters != b->matters)
		return COMPARE(b->matters, a->matters);
	if (a->matters && fabs(a->effect) != fabs(b->effect))
		return COMPARE(fabs(b->effect), fabs(a->effect));
	return self_change(a) != self_change(b) ? COMPARE(self_change(b), self_change(a))
						: strcmp(a->name, b->name);
}

void comparison_finish(struct comparison *comparison, double min_share)
{
	struct change *changes = comparison->changes.items;
	size_t count = comparison->changes.count, kept = 0;
	struct function_pair *pairs = xcalloc(count, sizeof *pairs);
	comparison->conditions = conditions_make(comparison->profiles);
	for (size_t i = 0; i < count; i++) {
		for (enum side side = OLD; side < SIDES; side++) {
			changes[i].sides[side] = side_of(&comparison->profiles[side].rows.items[i]);
			comparison->traced[side] += changes[i].sides[side].self;
		}
		pairs[i] = function_pair_make(&comparison->profiles[OLD].rows.items[i],
					      &comparison->profiles[NEW].rows.items[i]);
		conditions_add(&comparison->conditions, &pairs[i]);
	}
	double wall = comparison->conditions.wall[OLD], traced = (double)comparison->traced[OLD];
	comparison->run = wall > 0 ? MIN(wall, traced) : traced;
	double least = MAX(comparison->run * min_share / 100, LEAST_EFFECT_NS);
	for (size_t i = 0; i < count; i++) {
		struct change change = changes[i];
		judge(&comparison->conditions, &pairs[i], &change);
		change.matters = fabs(change.effect) >= least;
		if (!change.matters &&
		    (change.verdict == VERDICT_SLOWER || change.verdict == VERDICT_FASTER))
			change.verdict = VERDICT_MINOR;
		comparison->effect += change.ignored ? 0 : change.effect;
		if (ran(&change, OLD) || ran(&change, NEW))
			changes[kept++] = change;
	}
	comparison->changes.count = kept;
	vec_sort(&comparison->changes, compare_changes);
	free(pairs);
}

/* The time of calls that are no longer made, and that no new function has taken over. A function
 * that was inlined leaves its time to its callers, which are no worse for it. */
static double time_left_to_callers(const struct comparison *comparison)
{
	double left = 0;
	vec_each (change, &comparison->changes)
		if (change->verdict == VERDICT_NEW ||
		    (change->effect < 0 && change->sides[NEW].calls < change->sides[OLD].calls))
			left -= change->effect;
	return MAX(left, 0);
}

bool comparison_gate(struct comparison *comparison, double limit)
{
	double left = time_left_to_callers(comparison);
	bool any = comparison->fails =
		comparison->effect >
		MAX((double)comparison->traced[OLD] * limit / 100, LEAST_EFFECT_NS);
	vec_each (change, &comparison->changes) {
		if (change->ignored || !change->matters)
			continue;
		if (change->verdict == VERDICT_SLOWER)
			change->fails = change->percent * (1 - left / change->effect) > limit;
		else if (change->verdict == VERDICT_NEW)
			change->fails = comparison->fails;
		any |= change->fails;
	}
	return any;
}

void comparison_free(struct comparison *comparison)
{
	for (enum side side = OLD; side < SIDES; side++)
		run_profile_free(&comparison->profiles[side]);
	vec_free(&comparison->changes);
}
