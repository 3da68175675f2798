#include "analysis/diff/comparison.h"

#include <math.h>

#include "analysis/diff/no_sleds.h"

/* A smaller change never matters: in a very short run, a few page faults are a large share. */
#define LEAST_EFFECT_NS 1e6

bool comparison_ignore(struct comparison *comparison, const char *glob)
{
	bool matched = false;
	vec_each (change, &comparison->changes)
		if (name_fit(glob, change->name))
			matched = change->ignored = true;
	return matched;
}

/* Sets the verdict, the effect, the percent and the noise. */
static void judge_part(const struct conditions *conditions, const struct function_pair *pair,
		       struct change *change)
{
	change->part = pair->part;
	if (pair->part != PART_BLOCKED && (pair->calls[OLD] == 0 || pair->calls[NEW] == 0))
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

/* A part that is slower and matters is never hidden by the other being faster. Returns the effect
 * of both together. */
static double judge(const struct comparison *comparison, double least, struct change *change)
{
	struct change blocked = *change;
	judge_part(&comparison->conditions, &change->pairs[0], change);
	if (comparison->exact)
		judge_part(&comparison->conditions, &change->pairs[1], &blocked);
	double both = change->effect + blocked.effect;
	bool by_blocked = MAX(change->effect, blocked.effect) >= least
				  ? blocked.effect > change->effect
				  : fabs(blocked.effect) > fabs(change->effect);
	if (by_blocked)
		*change = blocked;
	if (fabs(change->effect) < least && change->verdict != VERDICT_NOISE)
		change->verdict = VERDICT_MINOR;
	return both;
}

/* For a function that ran on one side only. What has moved out of its callers is no growth. */
static double judge_lone(const struct map no_sleds[SIDES], struct change *change)
{
	enum side absent = change_ran(change, OLD) ? NEW : OLD;
	change->part = PART_ELAPSED;
	for (size_t i = 0; i < COUNT_OF(change->pairs); i++)
		change->effect += change->pairs[i].actual[NEW] - change->pairs[i].actual[OLD];
	if (no_sleds_has(&no_sleds[absent], change->name))
		change->verdict = VERDICT_NO_SLED;
	else
		change->verdict = absent == OLD ? VERDICT_NEW : VERDICT_VANISHED;
	return change->verdict == VERDICT_NO_SLED ? MIN(change->effect, 0) : change->effect;
}

static void find_no_sleds(struct comparison *comparison, enum side side, struct map *names)
{
	bool any_absent = false;
	vec_each (change, &comparison->changes)
		any_absent |= !change_ran(change, side);
	if (any_absent)
		no_sleds_find(comparison->runs[side].items, names);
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

/* What shares refer to. Idle threads do not dilute a change, and nor does preemption. */
static double length_of_run(const struct comparison *comparison)
{
	const struct conditions *conditions = &comparison->conditions;
	double wall = conditions->wall[OLD], working = conditions->working[OLD];
	if (comparison->exact)
		wall *= (working + 1) / (working + conditions->stalled[OLD] + 1);
	return wall > 0 ? MIN(wall, comparison->whole) : comparison->whole;
}

void comparison_finish(struct comparison *comparison, double min_share)
{
	struct map no_sleds[SIDES] = { 0 };
	double least = MAX(length_of_run(comparison) * min_share / 100, LEAST_EFFECT_NS);
	for (enum side side = OLD; side < SIDES; side++)
		find_no_sleds(comparison, side, &no_sleds[side]);
	vec_each (change, &comparison->changes) {
		double effect = change_ran(change, OLD) && change_ran(change, NEW)
					? judge(comparison, least, change)
					: judge_lone(no_sleds, change);
		change->matters = fabs(change->effect) >= least;
		comparison->effect += change->ignored ? 0 : effect;
	}
	vec_sort(&comparison->changes, compare_changes);
	map_free(&no_sleds[OLD]);
	map_free(&no_sleds[NEW]);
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
		comparison->effect > MAX(comparison->whole * limit / 100, LEAST_EFFECT_NS);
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
	for (enum side side = OLD; side < SIDES; side++) {
		vec_each (run, &comparison->runs[side])
			run_profile_free(run);
		vec_free(&comparison->runs[side]);
	}
	vec_free(&comparison->changes);
}
