/* A token bucket. The allowance adds to the credit and each event takes from it; functions are
 * dropped only when it has run out, so a short burst is traced whole. */
#include "record/policy/overhead.h"

#include <time.h>

/* An event also costs cache misses, mispredictions and the recorder's work, which a loop of clock
 * reads does not show. */
#define EVENT_COST_FACTOR 1.5
/* Only this share of the budget is spent on events. The rest covers costs that are not counted. */
#define BUDGET_SHARE 0.5
/* Dropping goes this far below the allowance, since the program then runs faster. */
#define DROP_TO_SHARE 0.5
#define CREDIT_NS (250 * MS) /* the credit holds the allowance for this long */
#define FIRST_RETRY_NS (250 * MS)
#define LAST_RETRY_NS (2000 * MS)
#define CPU_SAMPLE_NS (50 * MS)

/* A call is long if tracing it takes at most this part of the budget for its own time. */
#define LONG_CALL_SHARE 0.1
/* Overspending by less than this share of the credit gives too few events to choose by. */
#define OVERDRAFT_SHARE 0.125

enum { RARE_CALLS = 32, PROCESSES_SAMPLED = 128 };

void overhead_count(struct overhead_controller *c, const struct slot_run *run)
{
	uint32_t stream = run->owner->stream;
	vec_extend(&c->rates, c->policy->states.count);
	for (const struct slot *slot = run->slots; slot < run->slots + run->count; slot++) {
		uint32_t tag = slot_tag(slot), id = tag_function(tag);
		if (!tag_is_call(tag) || id >= c->rates.count)
			continue;
		struct call_rate *rate = &c->rates.items[id];
		if (tag_kind(tag) == TAG_ENTRY) {
			if (!rate->calls++)
				vec_push(&c->called, id);
			rate->stream = stream;
			rate->entered = slot_ticks(slot);
		} else if (rate->stream == stream && slot_ticks(slot)) {
			rate->ticks += (slot_ticks(slot) - rate->entered) & SLOT_FIELD_MASK;
			rate->timed++;
			rate->stream = 0;
		}
	}
	uint64_t events = map_get(&c->stream_events, stream) + run->count;
	if (events)
		map_put(&c->stream_events, stream, events);
	c->busiest = MAX(c->busiest, events);
	c->events += run->count;
	c->new_events += run->count;
}

static void forget_rates(struct overhead_controller *c)
{
	vec_each (id, &c->called)
		c->rates.items[*id] = (struct call_rate){ 0 };
	c->called.count = 0;
	map_free(&c->stream_events);
	c->events = c->busiest = 0;
	c->spent = c->allowed = 0;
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
	c->busy_cores = c->cpu_ns && total > c->cpu_ns
				? (double)(total - c->cpu_ns) / (double)(now - c->cpu_sampled_ns)
				: 1;
	c->cpu_ns = total;
	c->cpu_sampled_ns = now;
}

/* Threads that run side by side and share the events each have an allowance. */
static double parallelism(const struct overhead_controller *c)
{
	return MAX(1, MIN(c->busy_cores, (double)c->events / (double)MAX(c->busiest, 1)));
}

static bool is_long(const struct overhead_controller *c, const struct call_rate *rate)
{
	double mean_ns = (double)rate->ticks / c->ticks_per_ns / MAX(rate->timed, 1);
	return mean_ns * c->budget * LONG_CALL_SHARE > 2 * c->event_ns * EVENT_COST_FACTOR;
}

/* Short calls first, and of those the most frequent. */
static int compare_candidates(const void *left, const void *right, void *context)
{
	const struct overhead_controller *c = context;
	const struct call_rate *a = &c->rates.items[*(const uint32_t *)left],
			       *b = &c->rates.items[*(const uint32_t *)right];
	return is_long(c, a) != is_long(c, b) ? COMPARE(is_long(c, a), is_long(c, b))
					      : COMPARE(b->calls, a->calls);
}

/* False if the cost is spread too thinly yet to tell what to drop. */
static bool drop_costliest(struct overhead_controller *c, uint64_t now)
{
	const uint8_t *states = c->policy->states.items;
	uint64_t calls = 0, ticks = c->policy->server->ticks();
	vec_each (id, &c->called)
		calls += c->rates.items[*id].calls;
	double call_ns =
		       (double)c->events * c->event_ns * EVENT_COST_FACTOR / (double)MAX(calls, 1),
	       left = 0;
	/* Events of functions that were dropped a moment ago are still coming in. */
	vec_each (id, &c->called)
		left += states[*id] == FUNCTION_TRACED ? c->rates.items[*id].calls * call_ns : 0;
	if (c->called.count)
		qsort_r(c->called.items, c->called.count, sizeof *c->called.items,
			compare_candidates, c);
	vec_extend(&c->was_dropped, c->rates.count);
	size_t before = c->dropped.count;
	vec_each (id, &c->called) {
		const struct call_rate *rate = &c->rates.items[*id];
		if (left <= c->allowed * (is_long(c, rate) ? 1 : DROP_TO_SHARE))
			break;
		if (states[*id] != FUNCTION_TRACED || rate->calls < RARE_CALLS)
			continue;
		left -= rate->calls * call_ns;
		policy_drop(c->policy, *id, ticks);
		vec_push(&c->dropped, *id);
		/* A function that was never dropped before suggests a new phase of the program, in
		 * which the others may have become cheap. */
		if (!c->was_dropped.items[*id])
			c->retry_interval = FIRST_RETRY_NS;
		c->was_dropped.items[*id] = true;
	}
	if (c->dropped.count == before)
		return left <= c->allowed;
	c->retry_ns = before ? MIN(c->retry_ns, now + c->retry_interval) : now + c->retry_interval;
	policy_publish(c->policy);
	return true;
}

static void retry_dropped(struct overhead_controller *c)
{
	uint64_t ticks = c->policy->server->ticks();
	vec_each (id, &c->dropped)
		if (c->policy->states.items[*id] == FUNCTION_DROPPED)
			policy_restore(c->policy, *id, ticks);
	c->dropped.count = 0;
	c->retry_interval = MIN(2 * c->retry_interval, LAST_RETRY_NS);
	policy_publish(c->policy);
}

void overhead_decide(struct overhead_controller *c, uint64_t now)
{
	double share = c->budget * BUDGET_SHARE, full = share * CREDIT_NS;
	uint32_t patch_us = load_relaxed(&c->policy->server->arena->patch_us);
	if (!c->last_ns) {
		c->last_ns = now;
		c->credit = full;
	}
	if (now - c->cpu_sampled_ns >= CPU_SAMPLE_NS)
		sample_cpu(c, now);
	double allowed = share * (double)(now - c->last_ns) * parallelism(c);
	double spent = (double)c->new_events * c->event_ns * EVENT_COST_FACTOR +
		       (double)(patch_us - c->patch_us) * 1000;
	c->last_ns = now;
	c->new_events = 0;
	c->patch_us = patch_us;
	c->allowed += allowed;
	c->spent += spent;
	c->credit = MIN(c->credit + allowed - spent, full * parallelism(c));
	if (c->spent <= c->allowed) {
		forget_rates(c);
		if (c->dropped.count && now >= c->retry_ns && c->credit >= full / 2)
			retry_dropped(c);
	} else if (c->credit < 0 && c->spent - c->allowed > full * OVERDRAFT_SHARE &&
		   drop_costliest(c, now)) {
		forget_rates(c);
	}
}

void overhead_free(struct overhead_controller *c)
{
	vec_free(&c->rates);
	vec_free(&c->called);
	map_free(&c->stream_events);
	vec_free(&c->dropped);
	vec_free(&c->was_dropped);
}
