#include "trace/clock_rate.h"

#include <math.h>

#include "base/memory.h"
#include "base/units.h"

enum { SHORTEST_STRETCH_NS = 100000 };
#define READING_ERROR_NS 2e3
#define SMALLEST_STEP_NS 50e6
/* NTP changes the rate of CLOCK_MONOTONIC by up to half of this. */
#define DRIFT 0.001

static double rate_bound(const struct clock_stretch *stretch, int side)
{
	return (stretch->ns + side * (READING_ERROR_NS + fabs(stretch->ns) * DRIFT)) /
	       stretch->ticks;
}

static bool allows(const struct clock_stretch *stretch, double ns_per_tick)
{
	return rate_bound(stretch, -1) <= ns_per_tick && ns_per_tick <= rate_bound(stretch, 1);
}

/* The rate with the most votes is always some stretch's upper bound. A tie goes to the side with
 * the shortest stretch, which is the least likely to hold a step. */
static double elect(const struct clock_rate *rate)
{
	const struct clock_stretch *all = rate->stretches, *end = all + rate->count;
	double winner = 0, winner_shortest = 0;
	uint64_t most = 0;
	for (const struct clock_stretch *candidate = all; candidate < end; candidate++) {
		double bound = rate_bound(candidate, 1), shortest = INFINITY;
		uint64_t votes = 0;
		for (const struct clock_stretch *voter = all; voter < end; voter++) {
			if (voter->ns <= 0 || !allows(voter, bound))
				continue;
			votes += voter->votes;
			shortest = MIN(shortest, voter->ticks);
		}
		if (votes > most || (votes == most && shortest < winner_shortest)) {
			winner = bound;
			winner_shortest = shortest;
			most = votes;
		}
	}
	return winner;
}

/* Leaves one stretch, the sum of those that agree, or none. */
static void merge(struct clock_rate *rate)
{
	double winner = elect(rate);
	struct clock_stretch sum = { 0 };
	for (size_t i = 0; i < rate->count; i++) {
		const struct clock_stretch *stretch = &rate->stretches[i];
		if (stretch->ns > 0 && allows(stretch, winner))
			sum = (struct clock_stretch){ sum.ticks + stretch->ticks,
						      sum.ns + stretch->ns,
						      sum.votes + stretch->votes };
	}
	for (size_t i = 0; sum.votes && i < rate->count; i++) {
		const struct clock_stretch *stretch = &rate->stretches[i];
		if (!allows(stretch, winner))
			rate->step_ns =
				fmax(rate->step_ns,
				     fabs(stretch->ns - stretch->ticks * sum.ns / sum.ticks));
	}
	rate->stretches[0] = sum;
	rate->count = sum.votes != 0;
}

static void end_stretch(struct clock_rate *rate)
{
	if (rate->count == CLOCK_STRETCH_LIMIT)
		merge(rate);
	if (rate->latest.ticks > rate->start.ticks)
		rate->stretches[rate->count++] =
			(struct clock_stretch){ (double)(rate->latest.ticks - rate->start.ticks),
						(double)(int64_t)(rate->latest.ns - rate->start.ns),
						1 };
	rate->start = rate->latest;
}

void clock_rate_add(struct clock_rate *rate, struct clock_pair reading)
{
	if (!rate->begun)
		rate->start = rate->latest = reading;
	rate->begun = true;
	if (reading.ticks <= rate->latest.ticks)
		return;
	rate->latest = reading;
	if (reading.ns - rate->start.ns >= SHORTEST_STRETCH_NS) /* also if it went back */
		end_stretch(rate);
}

struct clock_estimate clock_rate_estimate(const struct clock_rate *rate)
{
	struct clock_rate last = *rate;
	end_stretch(&last);
	merge(&last);
	return (struct clock_estimate){
		last.count ? last.stretches[0].ns / last.stretches[0].ticks : 0,
		last.step_ns < SMALLEST_STEP_NS ? 0 : (uint64_t)MIN(last.step_ns, 0x1p63),
	};
}

char *clock_step_describe(uint64_t step_ns)
{
	return xasprintf(
		"the cycle counter and the system's clock stepped %s apart, as at a suspend: "
		"a call that was running then may be wrong by that much",
		units_time(step_ns).text);
}
