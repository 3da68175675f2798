#include "analysis/diff/noise.h"

#include <math.h>

/* A busy scheduler stalls a thread at most about once in a time slice, for at most STALL_NS. */
#define TIME_SLICE_NS 1e6
#define STALL_NS 25e6
/* A call of SLEEP_NS may be a sleep. If OFTEN_LATE of a function's sleeps end late, each may have
 * waited QUEUE_NS for a core. If fewer do, proportionally less is allowed. */
#define SLEEP_NS 50e3
#define OFTEN_LATE 0.1
#define QUEUE_NS 10e6
/* Bounds on the share of a stage's calls, fastest first, that count towards the steady time. */
#define MOST_KEPT 0.99
#define LEAST_KEPT 0.2
/* A reference function has calls this short, and stages that deviate this little. Their stalls are
 * used only if they have this much time together. */
#define REFERENCE_CALL_NS 250e3
#define REFERENCE_DEVIATION 0.3
#define REFERENCE_TIME_NS 10e6
/* The machine was busy if they stalled for this share of their steady time. */
#define BUSY_SHARE 0.2
/* With this much time per call, the tracer's code runs from cold caches. */
#define COLD_CALL_NS 50e3

/* Factors by which noise can multiply a time. "Stretch" is the factor that is due to stalls. */
#define LEAST_NOISE 1.1
#define MOST_SLOWDOWN 1.6    /* by a busy sibling core or a lower clock rate */
#define ASSUMED_SLOWDOWN 1.3 /* if the tracer's time is unknown */
#define MOST_COLD_SLOWDOWN 1.8
#define MOST_STRETCH 4.0    /* by stalls */
#define ASSUMED_STRETCH 2.0 /* if there are no reference functions */
#define MOST_EVICTION 1.4   /* by what ran during stalls and emptied the caches */
#define SHARING_NOISE 1.2   /* by where the scheduler puts threads that share data */
#define WAITING_NOISE 3.0
#define TAIL_NOISE 1.5

#define NOISE_DEVIATIONS 1.5 /* deviations that count as noise */
#define LONE_CALL_NOISE 0.4  /* shrinks with the square root of the number of calls */
#define SAME_TIME 0.03

#define UNEVEN_RATIO 20.0
#define FEW_CALLS 8.0

enum { FEWEST_GAPS = 50 };

static double actual_time(const struct run_profile_row *row)
{
	double sum = 0, longest = 0;
	for (uint32_t i = 0; i < row->stage_count; i++) {
		sum += histogram_low_mean(&row->stages[i], 1) * (double)row->stages[i].count;
		longest = MAX(longest, (double)row->stages[i].max);
	}
	/* One call may have met a pause of the whole machine. */
	return row->seen > 1 ? MAX(sum - longest, 0) * (double)row->seen / (double)(row->seen - 1)
			     : sum;
}

/* Whether over a quarter of the stages mix short calls with far longer ones, as waiting does. */
static bool is_uneven(const struct run_profile_row *row)
{
	uint32_t uneven = 0;
	for (uint32_t i = 0; i < row->stage_count; i++)
		uneven += histogram_low_mean(&row->stages[i], 0.95) >
			  UNEVEN_RATIO * MAX(histogram_low_mean(&row->stages[i], 0.25), 1);
	return uneven > row->stage_count / 4;
}

static double count_above(const struct run_profile_row *row, double time)
{
	double count = 0;
	struct histogram_bin bin;
	for (uint32_t i = 0; i < row->stage_count; i++)
		for (uint32_t position = 0; histogram_next(&row->stages[i], &position, &bin);)
			count += (double)bin.value > time ? (double)bin.count : 0;
	return count;
}

/* The share of a stage's calls that cannot have stalled. */
static double share_kept(struct histogram *stage)
{
	double count = (double)MAX(stage->count, 1);
	double stalled = MAX(histogram_low_mean(stage, 1) / TIME_SLICE_NS, 1 / count);
	return MAX(MIN(1 - stalled, MOST_KEPT), LEAST_KEPT);
}

struct function_pair function_pair_make(struct run_profile_row *old, struct run_profile_row *new)
{
	struct run_profile_row *rows[SIDES] = { old, new };
	struct function_pair pair = { 0 };
	for (enum side side = OLD; side < SIDES; side++) {
		pair.calls[side] = (double)rows[side]->seen;
		pair.actual[side] = actual_time(rows[side]);
		pair.shared |= rows[side]->sums.shared;
		pair.uneven |= is_uneven(rows[side]);
	}
	double weights = 0, sum = 0, squares = 0;
	for (uint32_t i = 0; i < old->stage_count; i++) {
		double levels[SIDES],
			shares[] = { share_kept(&old->stages[i]), share_kept(&new->stages[i]) };
		for (enum side side = OLD; side < SIDES; side++) {
			struct histogram *stage = &rows[side]->stages[i];
			levels[side] = histogram_low_mean(stage, MIN(shares[OLD], shares[NEW]));
			pair.steady[side] += levels[side] * (double)stage->count;
		}
		double change = log((levels[NEW] + 1) / (levels[OLD] + 1));
		double weight = levels[NEW] + levels[OLD] + 1;
		weights += weight;
		sum += weight * change;
		squares += weight * change * change;
	}
	pair.deviation = sqrt(MAX(squares / weights - pow(sum / weights, 2), 0));
	for (enum side side = OLD; side < SIDES; side++) {
		double mean = pair.steady[side] / MAX(pair.calls[side], 1);
		pair.mean = MAX(pair.mean, mean);
		pair.delayed[side] = count_above(rows[side], mean + TIME_SLICE_NS / 2);
	}
	return pair;
}

struct conditions conditions_make(struct run_profile profiles[SIDES])
{
	struct conditions conditions = { 0 };
	for (enum side side = OLD; side < SIDES; side++) {
		struct run_profile *profile = &profiles[side];
		double threads = 0, busy = 0, calls = 0;
		vec_each (thread, &profile->threads) {
			threads += thread->busy > 0;
			busy += (double)thread->busy;
		}
		vec_each (sums, &profile->functions)
			calls += (double)sums->calls;
		conditions.cold |= busy / MAX(threads, 1) > calls * COLD_CALL_NS;
		conditions.threads = MAX(conditions.threads, threads);
		conditions.wall[side] =
			(double)(profile->last - MIN(profile->first, profile->last));
		if (profile->gaps.count >= FEWEST_GAPS)
			conditions.tracer_time[side] = histogram_low_mean(&profile->gaps, 0.75);
	}
	return conditions;
}

static bool may_wait(const struct conditions *conditions, const struct function_pair *pair)
{
	return conditions->threads > 1 && pair->uneven;
}

static bool is_reference(const struct conditions *conditions, const struct function_pair *pair)
{
	return pair->calls[OLD] > 0 && pair->calls[NEW] > 0 && pair->mean < REFERENCE_CALL_NS &&
	       pair->deviation < REFERENCE_DEVIATION && !may_wait(conditions, pair);
}

static void add_to_conditions(struct conditions *conditions, const struct function_pair *pair,
			      double sign)
{
	bool fixed = pair->calls[OLD] == pair->calls[NEW];
	/* With several threads, a long call may be a wait for the function being judged. */
	bool is_long =
		fixed && pair->mean > TIME_SLICE_NS && (pair->shared || conditions->threads == 1);
	bool is_work = fixed && (pair->shared || pair->calls[OLD] >= FEW_CALLS);
	for (enum side side = OLD; side < SIDES; side++) {
		double steady = pair->steady[side];
		conditions->long_calls[side] += is_long ? sign * steady : 0;
		conditions->fixed_work[side] += is_work ? sign * pair->actual[side] : 0;
		if (is_reference(conditions, pair)) {
			conditions->steady[side] += sign * steady;
			conditions->stalled[side] += sign * MAX(pair->actual[side] - steady, 0);
		}
	}
}

void conditions_add(struct conditions *conditions, const struct function_pair *pair)
{
	add_to_conditions(conditions, pair, 1);
}

double conditions_slowdown(const struct conditions *conditions, enum side slow)
{
	const double *tracer_time = conditions->tracer_time;
	if (tracer_time[OLD] == 0 || tracer_time[NEW] == 0)
		return 1;
	double ratio = tracer_time[slow] / tracer_time[!slow];
	/* Cold code feels a busy machine far more than a program's loops do. */
	return conditions->cold ? sqrt(MIN(ratio, MOST_COLD_SLOWDOWN)) : ratio;
}

/* How much more the side `slow` stalled than the other, or 0 if too few reference functions ran. */
static double stretch_of(const struct conditions *others, enum side slow)
{
	if (MIN(others->steady[OLD], others->steady[NEW]) < REFERENCE_TIME_NS)
		return 0;
	return MAX((1 + others->stalled[slow] / others->steady[slow]) /
			   (1 + others->stalled[!slow] / others->steady[!slow]),
		   1);
}

/* A fallback when there are no reference functions. Long calls all stall alike, but a real change
 * may also have slowed them all. */
static double stretch_of_long_calls(const struct conditions *others, enum side slow)
{
	const double *time = others->long_calls;
	if (MIN(time[OLD], time[NEW]) < REFERENCE_TIME_NS)
		return 1;
	return MIN(MAX(time[slow] / time[!slow], 1), MOST_STRETCH);
}

/* With few calls, even the fastest may have stalled, and their number may differ by chance. */
static double noise_of_few(const struct function_pair *pair)
{
	return 1 + LONE_CALL_NOISE / sqrt(MIN(pair->calls[OLD], pair->calls[NEW]));
}

/* Estimates stalls from a function's own calls, by how far they exceed the fastest ones. */
static double own_stretch(const struct function_pair *pair, enum side side)
{
	return MAX(pair->actual[side] / MAX(pair->steady[side], 1), 1);
}

/* The factor by which the steady time of one call can grow by chance. */
static double noise_of_a_call(const struct conditions *others, const struct function_pair *pair,
			      enum side slow)
{
	double slowdown = MIN(MAX(conditions_slowdown(others, slow), 1), MOST_SLOWDOWN);
	double stretch = stretch_of(others, slow),
	       deviation = exp(NOISE_DEVIATIONS * pair->deviation);
	double noise = LEAST_NOISE * deviation * (pair->shared ? SHARING_NOISE : 1);
	if (others->tracer_time[OLD] > 0 && others->tracer_time[NEW] > 0)
		noise *= slowdown * noise_of_few(pair);
	else
		noise *= MAX(ASSUMED_SLOWDOWN, noise_of_few(pair));
	if (may_wait(others, pair))
		return noise * deviation * WAITING_NOISE * MAX(stretch, 1);
	if (pair->mean <= TIME_SLICE_NS)
		return noise * MIN(sqrt(MAX(stretch, 1)), MOST_EVICTION);
	double own = own_stretch(pair, slow) / own_stretch(pair, !slow);
	return noise *
	       (stretch > 0 ? stretch
			    : MAX(stretch_of_long_calls(others, slow), MIN(own, ASSUMED_STRETCH)));
}

/* Whether `growth` can be put down to joining or polling other threads, which takes as long as they
 * do. */
static bool is_waiting_for_others(const struct conditions *others, const struct function_pair *pair,
				  enum side slow, double growth)
{
	double explained = LEAST_NOISE * (others->wall[slow] - others->wall[!slow]);
	/* A function with many calls may itself be what made the run longer. Excuse it only as far
	 * as other work grew too. */
	if (pair->calls[slow] >= FEW_CALLS)
		explained =
			MIN(explained, 2 * (others->fixed_work[slow] - others->fixed_work[!slow]));
	return others->threads > 1 && !pair->shared &&
	       growth <=
		       MAX(explained, 0) + others->stalled[slow] + TIME_SLICE_NS * others->threads;
}

static bool is_same(const double times[SIDES])
{
	return fabs(times[NEW] - times[OLD]) < SAME_TIME * times[OLD];
}

static bool has_more_calls(const struct conditions *others, const struct function_pair *pair,
			   enum side slow)
{
	const double *calls = pair->calls;
	double growth = pair->steady[slow] * (1 - calls[!slow] / calls[slow]);
	/* A program that runs for a set time makes as many calls as the machine allows. */
	if (is_same(others->wall) && is_same(pair->actual))
		return false;
	double noise = LEAST_NOISE * noise_of_few(pair);
	if (may_wait(others, pair))
		noise *= exp(NOISE_DEVIATIONS * pair->deviation) * WAITING_NOISE;
	return calls[slow] > calls[!slow] * noise &&
	       !is_waiting_for_others(others, pair, slow, growth);
}

/* Whether the calls that the steady time leaves out grew by more than stalls explain. */
static bool has_longer_tail(const struct conditions *others, const struct function_pair *pair,
			    enum side slow, double noise)
{
	double stretch = stretch_of(others, slow), slack = STALL_NS;
	/* Every thread can end up waiting for the one that stalled. */
	if (others->threads > 1)
		slack = (slack + (stretch > 0 ? others->stalled[slow] : others->wall[!slow])) *
			others->threads;
	/* On a busy machine the stalls can gather in one function. The reference functions also
	 * miss how long a thread that wakes from a sleep waits for a core. */
	double late = pair->delayed[slow], calls = pair->calls[slow];
	if (stretch > 0 && others->stalled[slow] > BUSY_SHARE * others->steady[slow])
		slack += late * QUEUE_NS;
	else if (pair->steady[slow] >= SLEEP_NS * calls)
		slack += late * QUEUE_NS * MIN(late / calls / OFTEN_LATE, 1);
	double expected = pair->actual[!slow] * MAX(pair->calls[slow] / pair->calls[!slow], 1);
	return pair->actual[slow] >
	       expected * noise * TAIL_NOISE * (stretch > 0 ? stretch : ASSUMED_STRETCH) + slack;
}

struct time_change noise_judge(const struct conditions *conditions,
			       const struct function_pair *pair, enum side slow)
{
	/* A function must not serve as its own reference. */
	struct conditions others = *conditions;
	add_to_conditions(&others, pair, -1);
	const double *steady = pair->steady, *calls = pair->calls;
	struct time_change change = { .noise = noise_of_a_call(&others, pair, slow) };
	double stretch = stretch_of(&others, slow);
	double at_old_speed = steady[!slow] * calls[slow] / calls[!slow];
	bool longer = steady[slow] > MAX(at_old_speed, steady[!slow]) * change.noise +
					     STALL_NS * MAX(stretch, 1) / pow(calls[slow], 2);
	/* Waits can be spread over the calls in any way, so their sum must have grown too. */
	if (longer && may_wait(&others, pair))
		longer = pair->actual[slow] > pair->actual[!slow] * WAITING_NOISE +
						      others.stalled[slow] * others.threads;
	bool stalled = pair->mean > TIME_SLICE_NS && stretch > LEAST_NOISE;
	if (longer && (stalled || pair->uneven || calls[slow] < FEW_CALLS))
		longer = !is_waiting_for_others(&others, pair, slow, steady[slow] - steady[!slow]);
	if (longer) {
		change.before = steady[!slow];
		change.after = steady[slow];
	} else if (has_more_calls(&others, pair, slow)) {
		bool shorter = steady[slow] * noise_of_a_call(&others, pair, !slow) < at_old_speed;
		if (!shorter || steady[slow] > steady[!slow] * change.noise) {
			change.before = steady[!slow];
			change.after = shorter ? steady[slow] : at_old_speed;
		}
	}
	if (has_longer_tail(&others, pair, slow, change.noise) &&
	    !is_waiting_for_others(&others, pair, slow, pair->actual[slow] - pair->actual[!slow])) {
		change.before = pair->actual[!slow];
		change.after = pair->actual[slow];
	}
	return change;
}
