#include "analysis/diff/noise.h"

#include <math.h>

/* A busy scheduler holds a thread up at most about once in a slice, and for at most this long. */
#define SLICE_NS 1e6
#define HOLD_UP_NS 25e6
/* A call as long as this may be a sleep. Where this share of a function's sleeps end late, each may
 * have queued for a core for this long; where fewer do, for less. */
#define SLEEP_NS 50e3
#define OFTEN_LATE 0.1
#define QUEUE_NS 10e6
/* The shares of a stage's calls that are kept, fastest first. */
#define MOST_KEPT 0.99
#define LEAST_KEPT 0.2
/* A function is a witness if its calls are this short and its stages agree this well. Witnesses
 * are heard if they have this much time together. */
#define WITNESS_CALL_NS 250e3
#define WITNESS_WOBBLE 0.3
#define WITNESS_TIME_NS 10e6
/* The machine was busy if they were held up for this share of their steady time. */
#define BUSY_SHARE 0.2
/* With this much time per call, the tracer's code runs from cold caches. */
#define COLD_CALL_NS 50e3

/* Ratios that noise can reach. */
#define LEAST_NOISE 1.1
#define MOST_SLOWDOWN 1.6  /* by a busy sibling core or a lower clock rate */
#define BLIND_SLOWDOWN 1.3 /* assumed with no gauge */
#define MOST_COLD_GAUGE 1.8
#define MOST_STRETCH 4.0  /* by hold-ups */
#define BLIND_STRETCH 2.0 /* assumed with no witness */
#define MOST_EVICTION 1.4 /* by what ran during hold-ups and emptied the caches */
#define SHARING_NOISE 1.2 /* by where the scheduler puts threads that share data */
#define WAITING_NOISE 3.0
#define TAIL_NOISE 1.5

#define WOBBLES 1.5         /* deviations that count as noise */
#define LONE_CALL_NOISE 0.4 /* shrinks with the root of the number of calls */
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

/* The share of a stage's calls that cannot have been held up. */
static double share_kept(struct histogram *stage)
{
	double count = (double)MAX(stage->count, 1);
	double held_up = MAX(histogram_low_mean(stage, 1) / SLICE_NS, 1 / count);
	return MAX(MIN(1 - held_up, MOST_KEPT), LEAST_KEPT);
}

struct pairing pairing_make(struct run_profile_row *old, struct run_profile_row *new)
{
	struct run_profile_row *rows[SIDES] = { old, new };
	struct pairing pairing = { 0 };
	for (enum side side = OLD; side < SIDES; side++) {
		pairing.calls[side] = (double)rows[side]->seen;
		pairing.actual[side] = actual_time(rows[side]);
		pairing.shared |= rows[side]->sums.shared;
		pairing.uneven |= is_uneven(rows[side]);
	}
	double weights = 0, sum = 0, squares = 0;
	for (uint32_t i = 0; i < old->stage_count; i++) {
		double levels[SIDES],
			shares[] = { share_kept(&old->stages[i]), share_kept(&new->stages[i]) };
		for (enum side side = OLD; side < SIDES; side++) {
			struct histogram *stage = &rows[side]->stages[i];
			levels[side] = histogram_low_mean(stage, MIN(shares[OLD], shares[NEW]));
			pairing.steady[side] += levels[side] * (double)stage->count;
		}
		double change = log((levels[NEW] + 1) / (levels[OLD] + 1));
		double weight = levels[NEW] + levels[OLD] + 1;
		weights += weight;
		sum += weight * change;
		squares += weight * change * change;
	}
	pairing.wobble = sqrt(MAX(squares / weights - pow(sum / weights, 2), 0));
	for (enum side side = OLD; side < SIDES; side++) {
		double mean = pairing.steady[side] / MAX(pairing.calls[side], 1);
		pairing.mean = MAX(pairing.mean, mean);
		pairing.delayed[side] = count_above(rows[side], mean + SLICE_NS / 2);
	}
	return pairing;
}

struct conditions conditions_make(struct run_profile profiles[SIDES])
{
	struct conditions conditions = { 0 };
	for (enum side side = OLD; side < SIDES; side++) {
		struct run_profile *pace = &profiles[side];
		double threads = 0, busy = 0, calls = 0;
		vec_each (thread, &pace->threads) {
			threads += thread->busy > 0;
			busy += (double)thread->busy;
		}
		vec_each (sums, &pace->functions)
			calls += (double)sums->calls;
		conditions.cold |= busy / MAX(threads, 1) > calls * COLD_CALL_NS;
		conditions.threads = MAX(conditions.threads, threads);
		conditions.wall[side] = (double)(pace->last - MIN(pace->first, pace->last));
		if (pace->gaps.count >= FEWEST_GAPS)
			conditions.gauge[side] = histogram_low_mean(&pace->gaps, 0.75);
	}
	return conditions;
}

static bool may_wait(const struct conditions *conditions, const struct pairing *pairing)
{
	return conditions->threads > 1 && pairing->uneven;
}

static bool is_witness(const struct conditions *conditions, const struct pairing *pairing)
{
	return pairing->calls[OLD] > 0 && pairing->calls[NEW] > 0 &&
	       pairing->mean < WITNESS_CALL_NS && pairing->wobble < WITNESS_WOBBLE &&
	       !may_wait(conditions, pairing);
}

static void count_witness(struct conditions *conditions, const struct pairing *pairing, double sign)
{
	bool fixed = pairing->calls[OLD] == pairing->calls[NEW];
	/* In one thread of several, a long call may be a wait for the very function that is judged.
	 */
	bool is_long =
		fixed && pairing->mean > SLICE_NS && (pairing->shared || conditions->threads == 1);
	bool is_work = fixed && (pairing->shared || pairing->calls[OLD] >= FEW_CALLS);
	for (enum side side = OLD; side < SIDES; side++) {
		double steady = pairing->steady[side];
		conditions->long_calls[side] += is_long ? sign * steady : 0;
		conditions->fixed_work[side] += is_work ? sign * pairing->actual[side] : 0;
		if (is_witness(conditions, pairing)) {
			conditions->steady[side] += sign * steady;
			conditions->stalled[side] += sign * MAX(pairing->actual[side] - steady, 0);
		}
	}
}

void conditions_add(struct conditions *conditions, const struct pairing *pairing)
{
	count_witness(conditions, pairing, 1);
}

double conditions_slowdown(const struct conditions *conditions, enum side slow)
{
	const double *gauge = conditions->gauge;
	if (gauge[OLD] == 0 || gauge[NEW] == 0)
		return 1;
	double ratio = gauge[slow] / gauge[!slow];
	/* Cold code feels a busy machine far more than a program's loops do. */
	return conditions->cold ? sqrt(MIN(ratio, MOST_COLD_GAUGE)) : ratio;
}

/* By how much more one side was held up than the other; 0 if no function shows it. */
static double stretch_of(const struct conditions *others, enum side slow)
{
	if (MIN(others->steady[OLD], others->steady[NEW]) < WITNESS_TIME_NS)
		return 0;
	return MAX((1 + others->stalled[slow] / others->steady[slow]) /
			   (1 + others->stalled[!slow] / others->steady[!slow]),
		   1);
}

/* A second best: long calls are held up alike, but they may also have changed alike. */
static double stretch_of_long_calls(const struct conditions *others, enum side slow)
{
	const double *time = others->long_calls;
	if (MIN(time[OLD], time[NEW]) < WITNESS_TIME_NS)
		return 1;
	return MIN(MAX(time[slow] / time[!slow], 1), MOST_STRETCH);
}

/* Even the fastest of a few calls may have been held up, and a few calls may be more by chance. */
static double noise_of_few(const struct pairing *pairing)
{
	return 1 + LONE_CALL_NOISE / sqrt(MIN(pairing->calls[OLD], pairing->calls[NEW]));
}

/* Long calls show hold-ups too, by how much the others exceed the fastest. */
static double own_stretch(const struct pairing *pairing, enum side side)
{
	return MAX(pairing->actual[side] / MAX(pairing->steady[side], 1), 1);
}

static double noise_of_a_call(const struct conditions *others, const struct pairing *pairing,
			      enum side slow)
{
	double slowdown = MIN(MAX(conditions_slowdown(others, slow), 1), MOST_SLOWDOWN);
	double stretch = stretch_of(others, slow), wobble = exp(WOBBLES * pairing->wobble);
	double noise = LEAST_NOISE * wobble * (pairing->shared ? SHARING_NOISE : 1);
	if (others->gauge[OLD] > 0 && others->gauge[NEW] > 0)
		noise *= slowdown * noise_of_few(pairing);
	else
		noise *= MAX(BLIND_SLOWDOWN, noise_of_few(pairing));
	if (may_wait(others, pairing))
		return noise * wobble * WAITING_NOISE * MAX(stretch, 1);
	if (pairing->mean <= SLICE_NS)
		return noise * MIN(sqrt(MAX(stretch, 1)), MOST_EVICTION);
	double own = own_stretch(pairing, slow) / own_stretch(pairing, !slow);
	return noise *
	       (stretch > 0 ? stretch
			    : MAX(stretch_of_long_calls(others, slow), MIN(own, BLIND_STRETCH)));
}

/* A thread that joins or polls the others takes as long as they do, whatever held them up. */
static bool only_follows(const struct conditions *others, const struct pairing *pairing,
			 enum side slow, double growth)
{
	double explained = LEAST_NOISE * (others->wall[slow] - others->wall[!slow]);
	/* A loop may be what made the run longer, unless other work grew too. */
	if (pairing->calls[slow] >= FEW_CALLS)
		explained =
			MIN(explained, 2 * (others->fixed_work[slow] - others->fixed_work[!slow]));
	return others->threads > 1 && !pairing->shared &&
	       growth <= MAX(explained, 0) + others->stalled[slow] + SLICE_NS * others->threads;
}

static bool is_same(const double times[SIDES])
{
	return fabs(times[NEW] - times[OLD]) < SAME_TIME * times[OLD];
}

static bool has_more_calls(const struct conditions *others, const struct pairing *pairing,
			   enum side slow)
{
	const double *calls = pairing->calls;
	double growth = pairing->steady[slow] * (1 - calls[!slow] / calls[slow]);
	/* A program that runs for a set time makes as many calls as the machine allows. */
	if (is_same(others->wall) && is_same(pairing->actual))
		return false;
	double noise = LEAST_NOISE * noise_of_few(pairing);
	if (may_wait(others, pairing))
		noise *= exp(WOBBLES * pairing->wobble) * WAITING_NOISE;
	return calls[slow] > calls[!slow] * noise && !only_follows(others, pairing, slow, growth);
}

/* Whether the calls that the steady time leaves out grew by more than hold-ups explain. */
static bool has_longer_tail(const struct conditions *others, const struct pairing *pairing,
			    enum side slow, double noise)
{
	double stretch = stretch_of(others, slow), slack = HOLD_UP_NS;
	/* Each thread can be made to wait for the one that is held up. */
	if (others->threads > 1)
		slack = (slack + (stretch > 0 ? others->stalled[slow] : others->wall[!slow])) *
			others->threads;
	/* On a busy machine the hold-ups can gather in one function. And the witnesses do not see
	 * how long a sleeper queues for a core when it wakes. */
	double late = pairing->delayed[slow], calls = pairing->calls[slow];
	if (stretch > 0 && others->stalled[slow] > BUSY_SHARE * others->steady[slow])
		slack += late * QUEUE_NS;
	else if (pairing->steady[slow] >= SLEEP_NS * calls)
		slack += late * QUEUE_NS * MIN(late / calls / OFTEN_LATE, 1);
	double expected =
		pairing->actual[!slow] * MAX(pairing->calls[slow] / pairing->calls[!slow], 1);
	return pairing->actual[slow] >
	       expected * noise * TAIL_NOISE * (stretch > 0 ? stretch : BLIND_STRETCH) + slack;
}

struct finding noise_judge(const struct conditions *conditions, const struct pairing *pairing,
			   enum side slow)
{
	struct conditions others = *conditions;
	count_witness(&others, pairing, -1);
	const double *steady = pairing->steady, *calls = pairing->calls;
	struct finding finding = { .noise = noise_of_a_call(&others, pairing, slow) };
	double stretch = stretch_of(&others, slow);
	double at_old_pace = steady[!slow] * calls[slow] / calls[!slow];
	bool longer = steady[slow] > MAX(at_old_pace, steady[!slow]) * finding.noise +
					     HOLD_UP_NS * MAX(stretch, 1) / pow(calls[slow], 2);
	/* Waits can be spread over the calls in any way, so their sum must have grown too. */
	if (longer && may_wait(&others, pairing))
		longer = pairing->actual[slow] > pairing->actual[!slow] * WAITING_NOISE +
							 others.stalled[slow] * others.threads;
	bool held_up = pairing->mean > SLICE_NS && stretch > LEAST_NOISE;
	if (longer && (held_up || pairing->uneven || calls[slow] < FEW_CALLS))
		longer = !only_follows(&others, pairing, slow, steady[slow] - steady[!slow]);
	if (longer) {
		finding.before = steady[!slow];
		finding.after = steady[slow];
	} else if (has_more_calls(&others, pairing, slow)) {
		bool shorter =
			steady[slow] * noise_of_a_call(&others, pairing, !slow) < at_old_pace;
		if (!shorter || steady[slow] > steady[!slow] * finding.noise) {
			finding.before = steady[!slow];
			finding.after = shorter ? steady[slow] : at_old_pace;
		}
	}
	if (has_longer_tail(&others, pairing, slow, finding.noise) &&
	    !only_follows(&others, pairing, slow, pairing->actual[slow] - pairing->actual[!slow])) {
		finding.before = pairing->actual[!slow];
		finding.after = pairing->actual[slow];
	}
	return finding;
}
