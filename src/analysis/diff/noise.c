#include "analysis/diff/noise.h"

#include <math.h>

#include "analysis/diff/stalls.h"

/* The share of the calls, fastest first, that count towards the steady time. */
#define MOST_KEPT 0.99
/* Any rerun can differ by this factor, and one of a single call by that share more. */
#define LEAST_NOISE 1.08
#define LONE_CALL_NOISE 0.4
/* The noise grows by this many times the bend, up to a limit that depends on the machine's load. */
#define NOISE_PER_BEND 80.0
#define MOST_QUIET_NOISE 1.8
#define MOST_BUSY_NOISE 2.8
/* With several runs, chance is ruled out as surely as at this many standard deviations. */
#define SPREAD_DEVIATIONS 2.6
/* How much a busy sibling core or a lower clock rate slows code down at most. */
#define MOST_SLOWDOWN 1.6
/* The slowest calls must grow by this factor more than the others have to. */
#define TAIL_NOISE 1.5
#define SAME_TIME 0.03

/* Calls this long are all taken to be interrupted. Their shape is that of this share of them. */
#define INTERRUPTED_NS 125e3
#define LEAST_SHAPE_SHARE 0.41

enum { SHAPE_GROUPS = 10, FEWEST_RUNS_FOR_SPREAD = 4 };

/* One call may have met a pause of the whole machine. */
static double actual_time(struct run_times *run)
{
	double count = (double)run->times.count, sum = histogram_low_mean(&run->times, 1) * count;
	if (count > 1)
		return MAX(sum - (double)run->times.max, 0) / (count - 1) * (double)run->calls;
	return sum * (double)run->calls;
}

static double count_above(struct histogram *times, double time)
{
	double count = 0;
	struct histogram_bin bin;
	for (uint32_t position = 0; histogram_next(times, &position, &bin);)
		count += (double)bin.value > time ? (double)bin.count : 0;
	return count;
}

static int compare_reals(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

static double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof *values, compare_reals);
	return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : 0;
}

/* Sorts that share of each side's calls into groups of equal size, and compares group with group.
 * More work changes all by one factor. Contended caches and cores bend the distribution: the
 * groups' factors differ, and the sum can then be off by far more. Calls of random sizes bend it a
 * little too, and the sum is then off by about four times as much. */
static double noise_of_shape(struct histogram all[SIDES], double share)
{
	double calls = (double)MIN(all[OLD].count, all[NEW].count);
	size_t groups = MIN((size_t)(calls * share), SHAPE_GROUPS);
	double changes[SHAPE_GROUPS], steps[SHAPE_GROUPS], below[SIDES] = { 0 }, last = 0, bend = 0;
	if (groups < 2)
		return 1;
	share /= (double)groups;
	for (size_t group = 0; group < groups; group++) {
		double levels[SIDES], count = (double)group + 1;
		for (enum side side = OLD; side < SIDES; side++) {
			double upto = histogram_low_mean(&all[side], share * count) * count;
			levels[side] = log1p(MAX(upto - below[side], 0));
			below[side] = upto;
		}
		changes[group] = levels[NEW] - levels[OLD];
		steps[group] = (levels[NEW] + levels[OLD]) / 2 - last;
		last += steps[group];
	}
	double middle = median_of(changes, groups), by_rounding = 1.0 / (int)HISTOGRAM_STEPS / 4;
	double by_chance = median_of(steps + 1, groups - 1) / share / sqrt(calls) / 3;
	for (size_t group = 0; group < groups; group++)
		bend += fabs(changes[group] - middle) / (double)groups;
	return exp(4 * MIN(bend, by_chance) +
		   NOISE_PER_BEND * MAX(bend - by_chance - by_rounding, 0));
}

/* Timers interrupt more calls the longer those are, which bends the slow end for nothing. */
static double share_for_shape(double mean_ns)
{
	return MIN(MAX(1 - mean_ns / INTERRUPTED_NS, LEAST_SHAPE_SHARE), 2 * LEAST_SHAPE_SHARE);
}

/* A function that always does the same work has a floor: the time of a call that nothing has
 * disturbed. A tenth of the calls must lie on it, and the clock must be fine enough to show that.
 */
static double floor_of(struct histogram *times)
{
	enum { FEWEST_CALLS = 100, SHORTEST_NS = 1000 };
	double low = (double)histogram_percentile(times, 1),
	       high = (double)histogram_percentile(times, 10);
	bool flat = high <= low * (1 + 1.0 / (int)HISTOGRAM_STEPS);
	return flat && times->count >= FEWEST_CALLS && low >= (int)SHORTEST_NS
		       ? histogram_low_mean(times, 0.1)
		       : 0;
}

/* Student's t for as little chance as SPREAD_DEVIATIONS leaves, by Wallace's approximation. */
static double t_limit(double freedom)
{
	double z = SPREAD_DEVIATIONS / (freedom - 1);
	return sqrt(freedom * expm1(z * z * (freedom - 1.5)));
}

static double steady_time(struct run_times *run, double kept)
{
	return histogram_low_mean(&run->times, kept) * (double)run->calls;
}

static int compare_runs(const void *left, const void *right)
{
	return COMPARE(steady_time((struct run_times *)left, MOST_KEPT),
		       steady_time((struct run_times *)right, MOST_KEPT));
}

/* Interference only ever slows a run down, so the slowest third of each side is left out. */
static void keep_faster_runs(run_times_vec runs[SIDES])
{
	for (enum side side = OLD; side < SIDES; side++) {
		size_t slowest = runs[side].count / 3;
		vec_sort(&runs[side], compare_runs);
		if (runs[OLD].count + runs[NEW].count - slowest >= FEWEST_RUNS_FOR_SPREAD)
			runs[side].count -= slowest;
	}
}

static double noise_of_spread(run_times_vec runs[SIDES], double kept)
{
	double squares = 0, freedom = 0, shares = 0;
	for (enum side side = OLD; side < SIDES; side++) {
		double count = (double)runs[side].count, sum = 0;
		vec_each (run, &runs[side]) {
			double level = log1p(steady_time(run, kept));
			sum += level;
			squares += level * level;
		}
		squares -= sum * sum / count;
		freedom += count - 1;
		shares += 1 / count;
	}
	return exp(t_limit(freedom) * sqrt(MAX(squares, 0) / freedom * shares));
}

/* Few calls cannot show their own noise, and their number may differ by chance. */
static double noise_of_few(const struct function_pair *pair)
{
	double calls = MAX(MIN(pair->calls[OLD], pair->calls[NEW]), 1);
	return 1 + LONE_CALL_NOISE / (pair->part == PART_CPU ? calls : sqrt(calls));
}

struct function_pair function_pair_make(const run_times_vec given[SIDES], enum time_part part)
{
	run_times_vec runs[SIDES] = { given[OLD], given[NEW] };
	keep_faster_runs(runs);
	struct function_pair pair = { .part = part };
	struct histogram all[SIDES] = { 0 };
	double kept = MOST_KEPT;
	for (enum side side = OLD; side < SIDES; side++) {
		vec_each (run, &runs[side])
			histogram_merge(&all[side], &run->times);
		double calls = MAX((double)all[side].count / (double)runs[side].count, 2);
		kept = MIN(kept, 1 - 1 / calls);
		if (part != PART_CPU)
			kept = MIN(kept, stalls_share_spared(histogram_low_mean(&all[side], 1)));
	}
	for (enum side side = OLD; side < SIDES; side++) {
		double count = (double)runs[side].count,
		       mean = histogram_low_mean(&all[side], kept);
		vec_each (run, &runs[side]) {
			pair.calls[side] += run->times.count ? (double)run->calls / count : 0;
			pair.steady[side] += steady_time(run, kept) / count;
			pair.actual[side] += actual_time(run) / count;
		}
		pair.mean = MAX(pair.mean, mean);
		pair.floor[side] = part == PART_CPU ? floor_of(&all[side]) : 0;
		pair.delayed[side] = count_above(&all[side], mean + TIME_SLICE_NS / 2) / count;
	}
	pair.from_spread = runs[OLD].count + runs[NEW].count >= FEWEST_RUNS_FOR_SPREAD;
	pair.noise = pair.from_spread ? noise_of_spread(runs, kept)
				      : noise_of_shape(all, MIN(kept, share_for_shape(pair.mean)));
	histogram_free(&all[OLD]);
	histogram_free(&all[NEW]);
	return pair;
}

static double change_per_call(const struct function_pair *pair)
{
	return log(pair->steady[NEW] * pair->calls[OLD] / (pair->steady[OLD] * pair->calls[NEW]));
}

static bool is_large(const struct conditions *conditions, const struct function_pair *pair)
{
	return MIN(pair->steady[OLD], pair->steady[NEW]) > conditions->steady / (int)LARGE_LIMIT;
}

void conditions_add(struct conditions *conditions, const struct function_pair *pair)
{
	size_t at = conditions->large_count;
	if (!is_large(conditions, pair) || at == LARGE_LIMIT)
		return;
	for (; at && change_per_call(conditions->large[at - 1]) > change_per_call(pair); at--)
		conditions->large[at] = conditions->large[at - 1];
	conditions->large[at] = pair;
	conditions->large_count++;
}

/* The factor by which most of the other large functions' time slowed, or 0 if there are none. */
static double slowdown_of_others(const struct conditions *conditions,
				 const struct function_pair *pair, enum side slow)
{
	size_t count = conditions->large_count;
	double half = 0, sum = 0;
	for (size_t i = 0; i < count; i++)
		half += conditions->large[i] == pair ? 0 : conditions->large[i]->steady[!slow] / 2;
	for (size_t i = 0; i < count; i++) {
		const struct function_pair *other =
			conditions->large[slow == NEW ? i : count - 1 - i];
		if (other != pair && (sum += other->steady[!slow]) >= half)
			return exp(slow == NEW ? change_per_call(other) : -change_per_call(other));
	}
	return 0;
}

double conditions_slowdown(const struct conditions *conditions, enum side slow)
{
	const double *tracer_time = conditions->tracer_time;
	if (tracer_time[OLD] == 0 || tracer_time[NEW] == 0)
		return 1;
	return tracer_time[slow] / tracer_time[!slow];
}

/* A change can slow all functions alike, so that is put down to the machine only if the tracer's
 * own code was slower too, or other programs were competing. */
static double noise_of_machine(const struct conditions *conditions,
			       const struct function_pair *pair, enum side slow)
{
	double tracer = conditions_slowdown(conditions, slow);
	if (pair->part == PART_BLOCKED ||
	    (tracer < LEAST_SLOWDOWN && !stalls_were_common(conditions)))
		return 1;
	double others = slowdown_of_others(conditions, pair, slow);
	return MIN(MAX(others > 0 ? others : sqrt(tracer), 1), MOST_SLOWDOWN);
}

static bool is_same(const double times[SIDES])
{
	return fabs(times[NEW] - times[OLD]) < SAME_TIME * times[OLD];
}

/* The growth of the steady time that is beyond noise, by longer calls or else by more of them. */
static struct time_change judge_steady(const struct conditions *conditions,
				       const struct function_pair *pair, enum side slow,
				       double noise)
{
	const double *steady = pair->steady, *calls = pair->calls;
	struct time_change change = { steady[!slow], steady[slow], noise };
	double at_old_speed = steady[!slow] * calls[slow] / calls[!slow];
	double slack = stalls_slack(pair, slow);
	if (steady[slow] > MAX(at_old_speed, steady[!slow]) * noise + slack &&
	    !stalls_explain(conditions, pair, slow, steady[slow] - steady[!slow], false))
		return change;
	/* A program that runs for a set time makes as many calls as the machine allows. */
	bool more =
		!(is_same(conditions->wall) && is_same(pair->self)) &&
		calls[slow] > calls[!slow] * (pair->from_spread ? MAX(pair->noise, LEAST_NOISE)
								: LEAST_NOISE * noise_of_few(pair));
	if (steady[slow] * noise >= at_old_speed)
		change.after = MIN(at_old_speed, steady[slow] * LEAST_NOISE);
	else if (steady[slow] <= steady[!slow] * noise)
		more = false; /* the same work, in more calls */
	if (more && change.after > change.before &&
	    !stalls_explain(conditions, pair, slow, change.after - change.before, true))
		return change;
	return (struct time_change){ .noise = noise };
}

static struct time_change judge_new_blocking(const struct conditions *conditions,
					     const struct function_pair *pair, enum side slow)
{
	double time = pair->steady[slow];
	bool grew = time > 0 && time > stalls_slack(pair, slow) &&
		    !stalls_explain(conditions, pair, slow, time, false);
	return (struct time_change){ 0, grew ? time : 0, 1 };
}

struct time_change noise_judge(const struct conditions *conditions,
			       const struct function_pair *pair, enum side slow)
{
	if (pair->calls[OLD] == 0 || pair->calls[NEW] == 0)
		return judge_new_blocking(conditions, pair, slow);
	bool contended = pair->part == PART_CPU && stalls_were_common(conditions);
	double most = contended ? MOST_BUSY_NOISE : MOST_QUIET_NOISE;
	double noise = pair->from_spread
			       ? MAX(pair->noise, LEAST_NOISE)
			       : MIN(pair->noise * LEAST_NOISE, most) * noise_of_few(pair);
	noise *= stalls_noise(conditions, pair, slow) * noise_of_machine(conditions, pair, slow);
	struct time_change change = judge_steady(conditions, pair, slow, noise);
	double least = LEAST_NOISE * noise_of_machine(conditions, pair, slow);
	const double *floor = pair->floor, *calls = pair->calls;
	if (change.after == 0 && !pair->from_spread && floor[!slow] > 0 &&
	    floor[slow] * MIN(calls[slow] / calls[!slow], 1) > floor[!slow] * least)
		change = (struct time_change){ floor[!slow] * calls[!slow],
					       floor[slow] * calls[slow], least };
	/* The calls that the steady time leaves out may have grown. */
	const double *actual = pair->actual;
	double expected = actual[!slow] * MAX(pair->calls[slow] / pair->calls[!slow], 1);
	if (actual[slow] >
		    expected * noise * TAIL_NOISE + stalls_tail_slack(conditions, pair, slow) &&
	    !stalls_explain(conditions, pair, slow, actual[slow] - actual[!slow], false))
		change = (struct time_change){ actual[!slow], actual[slow], noise };
	return change;
}
