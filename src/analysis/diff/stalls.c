#include "analysis/diff/stalls.h"

#include <math.h>

/* The longest single stall, by the scheduler or by the host of a virtual machine. */
#define STALL_NS 25e6
/* A call of SLEEP_NS may be a sleep, and each that ends late may have waited QUEUE_NS for a CPU. */
#define SLEEP_NS 50e3
#define QUEUE_NS 10e6
#define LEAST_SPARED 0.2
/* The machine was busy if threads stalled for this share of the time that they worked. */
#define BUSY_SHARE 0.2
/* A function with fewer calls than this may be joining other threads. */
#define FEW_CALLS 8.0

double stalls_share_spared(double mean_ns)
{
	return MAX(1 - mean_ns / TIME_SLICE_NS, LEAST_SPARED);
}

/* Only short calls show stalls, as the few of them that take far longer. */
static void guess(struct conditions *conditions, const struct function_pair *pair, double sign)
{
	if (pair->mean > TIME_SLICE_NS / 2 || pair->calls[OLD] == 0 || pair->calls[NEW] == 0)
		return;
	for (enum side side = OLD; side < SIDES; side++) {
		conditions->working[side] += sign * pair->steady[side];
		conditions->stalled[side] += sign * MAX(pair->actual[side] - pair->steady[side], 0);
	}
}

void stalls_guess(struct conditions *conditions, const struct function_pair *pair)
{
	guess(conditions, pair, 1);
}

/* A function's own slow calls must not be what excuses it. */
static struct conditions others_of(const struct conditions *conditions,
				   const struct function_pair *pair)
{
	struct conditions others = *conditions;
	if (pair->part == PART_ELAPSED)
		guess(&others, pair, -1);
	return others;
}

static double stalled_share(const struct conditions *others, enum side side)
{
	return others->stalled[side] / MAX(others->working[side], TIME_SLICE_NS);
}

bool stalls_were_common(const struct conditions *conditions)
{
	return MAX(stalled_share(conditions, OLD), stalled_share(conditions, NEW)) > BUSY_SHARE;
}

double stalls_noise(const struct conditions *conditions, const struct function_pair *pair,
		    enum side slow)
{
	struct conditions others = others_of(conditions, pair);
	/* Long calls cannot escape stalls. If no function has short ones, their own must tell. */
	if (pair->part != PART_ELAPSED || pair->mean < TIME_SLICE_NS / 2)
		return 1;
	if (others.working[slow] < QUEUE_NS)
		return MAX(pair->actual[slow] / MAX(pair->steady[slow], 1), 1);
	return MAX((1 + stalled_share(&others, slow)) / (1 + stalled_share(&others, !slow)), 1);
}

double stalls_slack(const struct function_pair *pair, enum side slow)
{
	if (pair->part == PART_CPU || pair->from_spread)
		return 0;
	return STALL_NS / pow(pair->calls[slow], 2);
}

double stalls_tail_slack(const struct conditions *conditions, const struct function_pair *pair,
			 enum side slow)
{
	struct conditions others = others_of(conditions, pair);
	bool may_queue = stalled_share(&others, slow) > BUSY_SHARE ||
			 (pair->part == PART_ELAPSED && pair->mean >= SLEEP_NS);
	if (pair->part == PART_CPU)
		return STALL_NS;
	return STALL_NS * others.threads + (may_queue ? pair->delayed[slow] * QUEUE_NS : 0);
}

bool stalls_explain(const struct conditions *conditions, const struct function_pair *pair,
		    enum side slow, double growth, bool by_more_calls)
{
	struct conditions others = others_of(conditions, pair);
	bool is_waiting = pair->part == PART_BLOCKED &&
			  (!pair->own_waits || (by_more_calls && others.threads > 1));
	/* Without states, a function that does the same in many calls is taken to be working. */
	bool may_be_waiting = pair->part == PART_ELAPSED && others.threads > 1 &&
			      (by_more_calls || pair->calls[slow] < FEW_CALLS ||
			       pair->actual[slow] > 2 * pair->steady[slow]);
	if (!is_waiting && !may_be_waiting)
		return false;
	/* More work is waited for, and less of it leaves threads idle. */
	double explained = others.stalled[slow];
	if (is_waiting)
		explained += fabs(others.working[slow] - others.working[!slow]);
	if (others.threads > 1 && pair->calls[slow] < FEW_CALLS)
		explained = MAX(explained, others.wall[slow] - others.wall[!slow]);
	return growth <= (explained + TIME_SLICE_NS) * others.threads;
}
