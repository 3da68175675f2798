/* A token bucket. The allowance adds to the credit and each event takes from it; functions are
 * dropped only when it has run out, so a short burst is traced whole. */
#include "record/policy/overhead.h"

#include <math.h>
#include <time.h>

/* An event also costs cache misses, mispredictions and the recorder's work, which a loop of clock
 * reads does not show. */
#define EVENT_COST_FACTOR 1.5
/* Only this share of the budget is spent on events. The rest covers costs that are not counted. */
#define BUDGET_SHARE 0.5
/* Dropping goes this far below the allowance, since the program then runs faster. */
#define DROP_TO_SHARE 0.6
#define LEAST_SHARE 0.1 /* but no lower than this, whatever pinned functions take */
/* While anything is dropped, this share of the allowance is saved up for the next trial. */
#define TRIAL_SHARE 0.3
/* The allowance is of the program's CPU time. One that is nearly idle is taken to be this busy. */
#define LEAST_BUSY_CORES 0.2
#define CREDIT_NS (250 * MS) /* the credit holds the allowance for this long */
#define FIRST_TRIAL_NS (250 * MS)
#define LAST_TRIAL_NS (2000 * MS)
/* A round that takes this long has far too many events, and a decision cannot wait for its end. */
#define LONG_ROUND_NS (5 * MS)
#define CPU_SAMPLE_NS (50 * MS)

/* A call is long if tracing it takes at most this part of the budget for its own time. */
#define LONG_CALL_SHARE 0.1
/* Overspending by less than this share of the credit gives too few events to choose by. */
#define OVERDRAFT_SHARE 0.125

/* A dropped function without sleds still jumps through its stubs, at about this cost for each call.
 * Only taking its detours away saves that, and then it can never be traced again. So they stay
 * while they cost at most these shares of the allowance, for one function and for all. */
#define STUBS_NS 4.0
#define STUBS_SHARE_OF_ONE 0.1
#define STUBS_SHARE_OF_ALL 0.25

enum { RARE_CALLS = 32, FLAT_FUNCTIONS = 10000, PROCESSES_SAMPLED = 128 };

void overhead_count(struct overhead_controller *c, const struct slot_run *run)
{
	uint32_t stream = run->owner->stream, count = run->count;
	vec_extend(&c->rates, c->policy->states.count);
	for (const struct slot *slot = run->slots; slot < run->slots + run->count; slot++) {
		uint32_t tag = slot_tag(slot), id = tag_function(tag);
		c->value_notes += tag_is_values(tag);
		count -= tag_kind(tag) == TAG_DATA; /* a note costs one event, with its payload */
		if (!tag_is_call(tag) || id >= c->rates.count)
			continue;
		struct call_rate *rate = &c->rates.items[id];
		if (tag_kind(tag) == TAG_ENTRY) {
			if (!rate->calls++)
				vec_push(&c->called, id);
			rate->stream = stream;
			rate->entered = slot_ticks(slot);
		} else if (rate->stream == stream && slot_ticks(slot)) {
			rate->ticks += ticks_elapsed(rate->entered, slot_ticks(slot));
			rate->timed++;
			rate->stream = 0;
		}
	}
	uint64_t events = map_get(&c->stream_events, stream) + count;
	if (events)
		map_put(&c->stream_events, stream, events);
	c->busiest = MAX(c->busiest, events);
	c->events += count;
	uint64_t now = monotonic_ns();
	if (!c->new_events)
		c->round_began_ns = now;
	c->new_events += count;
	if (now - c->round_began_ns >= LONG_ROUND_NS)
		overhead_decide(c, now);
}

static void forget_rates(struct overhead_controller *c)
{
	vec_each (id, &c->called)
		c->rates.items[*id] = (struct call_rate){ 0 };
	c->called.count = 0;
	map_free(&c->stream_events);
	c->events = c->busiest = c->value_notes = 0;
	c->spent = c->allowed = c->reading = 0;
}

static void sample_cpu(struct overhead_controller *c, uint64_t now)
{
	uint64_t total = 0, sampled = 0;
	map_each (entry, &c->processes->running) {
		clockid_t clock;
		struct timespec used;
		if (sampled++ < PROCESSES_SAMPLED &&
		    !clock_getcpuclockid((pid_t)entry->key, &clock) && !clock_gettime(clock, &used))
			total += (uint64_t)used.tv_sec * 1000 * MS + (uint64_t)used.tv_nsec;
	}
	c->busy_cores = c->cpu_ns && total >= c->cpu_ns
				? (double)(total - c->cpu_ns) / (double)(now - c->cpu_sampled_ns)
				: 1;
	c->cpu_ns = total;
	c->cpu_sampled_ns = now;
}

/* Threads that run side by side and share the events each have an allowance. */
static double cores_allowed_for(const struct overhead_controller *c)
{
	double sharing = MAX(1, (double)c->events / (double)MAX(c->busiest, 1));
	return MAX(LEAST_BUSY_CORES, MIN(c->busy_cores, sharing));
}

struct candidate {
	uint32_t id, calls;
	bool is_long;
	double score;
};

typedef VEC(struct candidate) candidate_vec;

/* Of two functions that are called as often, the longer is usually the caller, and tells more. */
static struct candidate candidate_of(const struct overhead_controller *c, uint32_t id)
{
	const struct call_rate *rate = &c->rates.items[id];
	double call_ns = 2 * c->event_ns * EVENT_COST_FACTOR,
	       mean_ns = (double)rate->ticks / c->ticks_per_ns / MAX(rate->timed, 1);
	return (struct candidate){ id, rate->calls, mean_ns * c->budget * LONG_CALL_SHARE > call_ns,
				   rate->calls / sqrt(mean_ns + call_ns) };
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return a->is_long != b->is_long ? COMPARE(a->is_long, b->is_long)
					: COMPARE(b->score, a->score);
}

/* Rare functions are spared, unless they make most of the calls: the profile is then so flat that
 * waiting for each to prove frequent would cost many times the budget. */
static bool is_spared(const struct overhead_controller *c, const struct candidate *candidate,
		      bool flat)
{
	return candidate->calls < RARE_CALLS &&
	       (!flat || candidate->is_long || !c->rates.items[candidate->id].timed);
}

static void settle_stubs(struct overhead_controller *c, const struct candidate *dropped)
{
	double share = dropped->calls * STUBS_NS / MAX(c->allowed, 1);
	if (objects_origin_of(c->policy->objects, dropped->id) != ORIGIN_STUBS)
		return;
	if (dropped->calls >= RARE_CALLS &&
	    (share > STUBS_SHARE_OF_ONE || c->stubs_share + share > STUBS_SHARE_OF_ALL))
		policy_withdraw(c->policy, dropped->id);
	else
		c->stubs_share += share;
}

/* Adds to `dropped`, and returns what is still spent on the calls of the others. */
static double choose_drops(struct overhead_controller *c)
{
	candidate_vec candidates = { 0 };
	uint64_t calls = 0, traced_calls = 0, pinned_calls = 0, rare_calls = 0;
	vec_each (id, &c->called) {
		uint32_t count = c->rates.items[*id].calls;
		calls += count;
		pinned_calls += c->policy->states.items[*id] == FUNCTION_PINNED ? count : 0;
		/* Events of functions that were dropped a moment ago are still coming in. */
		if (c->policy->states.items[*id] != FUNCTION_TRACED)
			continue;
		traced_calls += count;
		rare_calls += count < RARE_CALLS ? count : 0;
		vec_push(&candidates, candidate_of(c, *id));
	}
	double event_ns = c->event_ns * EVENT_COST_FACTOR,
	       call_ns = (double)(c->events - c->value_notes) * event_ns / (double)MAX(calls, 1),
	       left = (double)traced_calls * call_ns,
	       pinned = (double)pinned_calls * call_ns + (double)c->value_notes * event_ns +
			c->reading;
	/* Pinned functions use up the allowance first. The others keep a little, so that the calls
	 * around them stay in the trace. */
	left += MIN(pinned, c->allowed * (DROP_TO_SHARE - LEAST_SHARE));
	c->pinned_overspend |= c->value_notes &&
			       pinned * BUDGET_SHARE > c->allowed / (1 - TRIAL_SHARE) &&
			       pinned > c->budget * CREDIT_NS;
	/* Each round of patching so many costs much, and a few of them would tell nothing. */
	bool is_vast = candidates.count >= FLAT_FUNCTIONS && rare_calls > traced_calls / 2;
	vec_sort(&candidates, compare_candidates);
	vec_each (candidate, &candidates) {
		if (left <= c->allowed * (candidate->is_long ? 1 : DROP_TO_SHARE) &&
		    (candidate->is_long || !is_vast))
			break;
		if (is_spared(c, candidate, is_vast || rare_calls > calls / 2))
			continue;
		left -= candidate->calls * call_ns;
		vec_push(&c->dropped, candidate->id);
		settle_stubs(c, candidate);
	}
	vec_free(&candidates);
	return left;
}

/* False if the cost is spread too thinly yet to tell what to drop. */
static bool drop_costliest(struct overhead_controller *c, uint64_t now)
{
	size_t before = c->dropped.count;
	double left = choose_drops(c);
	if (c->dropped.count == before)
		return left <= c->allowed;
	policy_change(c->policy, c->dropped.items + before, c->dropped.count - before,
		      FUNCTION_DROPPED);
	vec_extend(&c->was_dropped, c->rates.count);
	for (size_t i = before; i < c->dropped.count; i++) {
		/* A function that was never dropped before suggests a new phase of the program, in
		 * which the others may have become cheap. */
		if (!c->was_dropped.items[c->dropped.items[i]])
			c->trial_interval = FIRST_TRIAL_NS;
		c->was_dropped.items[c->dropped.items[i]] = true;
	}
	c->trial_ns = before ? MIN(c->trial_ns, now + c->trial_interval) : now + c->trial_interval;
	return true;
}

static void begin_trial(struct overhead_controller *c)
{
	size_t count = 0;
	vec_each (id, &c->dropped) /* the program may have pinned some since */
		if (c->policy->states.items[*id] == FUNCTION_DROPPED &&
		    policy_can_trace(c->policy, *id))
			c->dropped.items[count++] = *id;
	policy_change(c->policy, c->dropped.items, count, FUNCTION_TRACED);
	c->dropped.count = 0;
	c->trial_interval = MIN(2 * c->trial_interval, LAST_TRIAL_NS);
	c->trial_debt = c->stubs_share = 0;
	forget_rates(c);
}

void overhead_decide(struct overhead_controller *c, uint64_t now)
{
	double share = c->budget * (1 - c->share_taken) * BUDGET_SHARE, full = share * CREDIT_NS;
	uint32_t patch_us = load_relaxed(&c->policy->server->arena->patch_us);
	if (!c->last_ns) {
		c->last_ns = now;
		c->credit = full;
	}
	if (now - c->cpu_sampled_ns >= CPU_SAMPLE_NS)
		sample_cpu(c, now);
	double cores = cores_allowed_for(c), earned = share * (double)(now - c->last_ns) * cores;
	c->busy_ns += MAX(LEAST_BUSY_CORES, c->busy_cores) * (double)(now - c->last_ns);
	double saved = c->dropped.count ? earned * TRIAL_SHARE : 0;
	uint64_t capture_ticks = wide_count_value(&c->policy->server->arena->capture_ticks);
	double reading =
		(double)(capture_ticks - MIN(capture_ticks, c->capture_ticks)) / c->ticks_per_ns;
	double patching = (double)(patch_us - c->patch_us) * 1000,
	       spent = (double)c->new_events * c->event_ns * EVENT_COST_FACTOR + patching + reading;
	c->last_ns = now;
	c->new_events = 0;
	c->patch_us = patch_us;
	c->capture_ticks = MAX(c->capture_ticks, capture_ticks);
	c->reading += reading;
	c->allowed += earned - saved;
	c->spent += spent;
	c->trial_debt = MAX(c->trial_debt + patching - saved, 0);
	c->credit = MIN(c->credit + earned - spent, full * MAX(cores, 1));
	double overspent = c->spent - c->allowed;
	bool must_drop = c->credit < 0 ? overspent > full * OVERDRAFT_SHARE
				       : c->dropped.count && overspent > full * MAX(cores, 1);
	if (overspent <= 0 || (must_drop && drop_costliest(c, now)))
		forget_rates(c);
	if (c->dropped.count && now >= c->trial_ns && c->trial_debt <= 0 &&
	    c->credit >= full / 2 * MIN(cores, 1))
		begin_trial(c);
}

void overhead_free(struct overhead_controller *c)
{
	vec_free(&c->rates);
	vec_free(&c->called);
	map_free(&c->stream_events);
	vec_free(&c->dropped);
	vec_free(&c->was_dropped);
}
