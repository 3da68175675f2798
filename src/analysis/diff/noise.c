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

struct function_pair function_pair_make(run_times_vec runs[SIDES], enum time_part part)
{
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
		pair.delayed[side] = count_above(&all[side], mean + TIME_SLICE_NS / 2) / count;
	}
	pair.from_spread = runs[OLD].count + runs[NEW].count >= FEWEST_RUNS_FOR_SPREAD;
	pair.noise = pair.from_spread ? noise_of_spread(runs, kept)
				      : noise_of_shape(all, MIN(kept, share_for_shape(pair.mean)));
	histogram_free(&all[OLD]);
	histogram_free(&all[NEW]);
	return pair;
}

static double function_pair_slowdown(const struct function_pair *pair, enum side slow)
{
	return pair->steady[slow] * pair->calls[!slow] /
	       MAX(pair->steady[!slow] * pair->calls[slow], 1);
}

void conditions_add(struct conditions *conditions, const struct function_pair *pair, double whole)
{
	enum { LEAST_PART = 20 };
	if (MIN(pair->steady[OLD], pair->steady[NEW]) <= whole / (int)LEAST_PART)
		return;
	for (enum side side = OLD; side < SIDES; side++) {
		double slowdown = function_pair_slowdown(pair, side),
		       *slowest = conditions->slowest[side];
		slowest[1] = MAX(slowest[1], MIN(slowest[0], slowdown));
		slowest[0] = MAX(slowest[0], slowdown);
	}
}

double conditions_slowdown(const struct conditions *conditions, enum side slow)
{
	const double *tracer_time = conditions->tracer_time;
	if (tracer_time[OLD] == 0 || tracer_time[NEW] == 0)
		return 1;
	return tracer_time[slow] / tracer_time[!slow];
}

/* The tracer's code feels cold caches more than most, so another function must have slowed too. */
static double noise_of_machine(const struct conditions *conditions,
			       const struct function_pair *pair, enum side slow)
{
	const double *slowest = conditions->slowest[slow];
	double slowdown = MIN(conditions_slowdown(conditions, slow), MOST_SLOWDOWN);
	double other = slowest[function_pair_slowdown(pair, slow) >= slowest[0]];
	if (pair->part == PART_BLOCKED || slowdown < LEAST_SLOWDOWN)
		return 1;
	return other > 0 ? MAX(MIN(slowdown, other), 1) : sqrt(slowdown);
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
	double most = stalls_were_common(conditions) ? MOST_BUSY_NOISE : MOST_QUIET_NOISE;
	double noise = pair->from_spread
			       ? MAX(pair->noise, LEAST_NOISE)
			       : MIN(pair->noise * LEAST_NOISE, most) * noise_of_few(pair);
	noise *= stalls_noise(conditions, pair, slow) * noise_of_machine(conditions, pair, slow);
	struct time_change change = judge_steady(conditions, pair, slow, noise);
	/* The calls that the steady time leaves out may have grown. */
	const double *actual = pair->actual;
	double expected = actual[!slow] * MAX(pair->calls[slow] / pair->calls[!slow], 1);
	if (actual[slow] >
		    expected * noise * TAIL_NOISE + stalls_tail_slack(conditions, pair, slow) &&
	    !stalls_explain(conditions, pair, slow, actual[slow] - actual[!slow], false))
		change = (struct time_change){ actual[!slow], actual[slow], noise };
	return change;
}
