/* A token bucket. The allowance adds to the credit and each event takes from it; functions are
 * dropped only when it has run out, so a short burst is traced whole. */
#include "record/policy/overhead.h"

#include <time.h>

/* An event also costs cache misses, mispredictions and the recorder's work, which a loop of clock
 * reads does not show. */
#define EVENT_COST_FACTOR 1.5
/* The rest of the budget is for what cannot be counted. */
#define BUDGET_SHARE 0.5
/* Dropping goes this far below the allowance, since the program then runs faster. */
#define DROP_TO_SHARE 0.5
#define CREDIT_NS (250 * MS) /* the credit holds the allowance for this long */
#define FIRST_RETRY_NS (250 * MS)
#define LAST_RETRY_NS (2000 * MS)
#define CPU_SAMPLE_NS (50 * MS)

/* A call is long if tracing it takes at most this part of the budget for its own time. */
#define LONG_CALL_SHARE 0.1
/* Less than this part of the credit is too little overspending to judge by. */
#define OVERDRAFT_SHARE 0.125

enum { RARE_CALLS = 32, PROCESSES_SAMPLED = 256 };

void governor_count(struct governor *g, const struct run *run)
{
	uint32_t stream = run->owner->stream;
	vec_extend(&g->rates, g->steering->standings.count);
	for (const struct slot *slot = run->slots; slot < run->slots + run->count; slot++) {
		uint32_t tag = slot_tag(slot), id = tag_function(tag);
		if (!tag_is_call(tag) || id >= g->rates.count)
			continue;
		struct call_rate *rate = &g->rates.items[id];
		if (tag_kind(tag) == TAG_ENTRY) {
			if (!rate->calls++)
				vec_push(&g->called, id);
			rate->stream = stream;
			rate->entered = slot_ticks(slot);
		} else if (rate->stream == stream && slot_ticks(slot)) {
			rate->ticks += (slot_ticks(slot) - rate->entered) & SLOT_FIELD_MASK;
			rate->timed++;
			rate->stream = 0;
		}
	}
	uint64_t events = map_get(&g->stream_events, stream) + run->count;
	if (events)
		map_put(&g->stream_events, stream, events);
	g->busiest = MAX(g->busiest, events);
	g->events += run->count;
	g->new_events += run->count;
}

static void forget_rates(struct governor *g)
{
	vec_each (id, &g->called)
		g->rates.items[*id] = (struct call_rate){ 0 };
	g->called.count = 0;
	map_free(&g->stream_events);
	g->events = g->busiest = 0;
	g->spent = g->allowed = 0;
}

static void sample_cpu(struct governor *g, uint64_t now)
{
	const struct map *running = &g->processes->running;
	uint64_t total = 0;
	for (size_t i = 0; i < MIN(running->capacity, PROCESSES_SAMPLED); i++) {
		clockid_t clock;
		struct timespec used;
		if (running->entries[i].value &&
		    !clock_getcpuclockid((pid_t)running->entries[i].key, &clock) &&
		    !clock_gettime(clock, &used))
			total += (uint64_t)used.tv_sec * 1000 * MS + (uint64_t)used.tv_nsec;
	}
	g->busy_cores = g->cpu_ns && total > g->cpu_ns
				? (double)(total - g->cpu_ns) / (double)(now - g->cpu_sampled_ns)
				: 1;
	g->cpu_ns = total;
	g->cpu_sampled_ns = now;
}

/* Threads that run side by side and share the events each have an allowance. */
static double parallelism(const struct governor *g)
{
	return MAX(1, MIN(g->busy_cores, (double)g->events / (double)MAX(g->busiest, 1)));
}

static bool is_long(const struct governor *g, const struct call_rate *rate)
{
	double mean_ns = (double)rate->ticks / g->ticks_per_ns / MAX(rate->timed, 1);
	return mean_ns * g->budget * LONG_CALL_SHARE > 2 * g->event_ns * EVENT_COST_FACTOR;
}

/* Short calls first, and of those the most frequent. */
static int compare_candidates(const void *left, const void *right, void *context)
{
	const struct governor *g = context;
	const struct call_rate *a = &g->rates.items[*(const uint32_t *)left],
			       *b = &g->rates.items[*(const uint32_t *)right];
	return is_long(g, a) != is_long(g, b) ? COMPARE(is_long(g, a), is_long(g, b))
					      : COMPARE(b->calls, a->calls);
}

/* False if the cost is spread too thinly yet to tell what to drop. */
static bool drop_costliest(struct governor *g, uint64_t now)
{
	const uint8_t *standings = g->steering->standings.items;
	uint64_t calls = 0, ticks = g->steering->host->ticks();
	vec_each (id, &g->called)
		calls += g->rates.items[*id].calls;
	double call_ns =
		       (double)g->events * g->event_ns * EVENT_COST_FACTOR / (double)MAX(calls, 1),
	       left = 0;
	/* Events of functions that were dropped a moment ago are still coming in. */
	vec_each (id, &g->called)
		left += standings[*id] == STANDING_TRACED ? g->rates.items[*id].calls * call_ns : 0;
	if (g->called.count)
		qsort_r(g->called.items, g->called.count, sizeof *g->called.items,
			compare_candidates, g);
	vec_extend(&g->was_dropped, g->rates.count);
	size_t before = g->dropped.count;
	vec_each (id, &g->called) {
		const struct call_rate *rate = &g->rates.items[*id];
		if (left <= g->allowed * (is_long(g, rate) ? 1 : DROP_TO_SHARE))
			break;
		if (standings[*id] != STANDING_TRACED || rate->calls < RARE_CALLS)
			continue;
		left -= rate->calls * call_ns;
		steering_drop(g->steering, *id, ticks);
		vec_push(&g->dropped, *id);
		/* A newcomer means another phase, in which the others may have become cheap. */
		if (!g->was_dropped.items[*id])
			g->retry_interval = FIRST_RETRY_NS;
		g->was_dropped.items[*id] = true;
	}
	if (g->dropped.count == before)
		return left <= g->allowed;
	g->retry_ns = before ? MIN(g->retry_ns, now + g->retry_interval) : now + g->retry_interval;
	steering_publish(g->steering);
	return true;
}

static void retry_dropped(struct governor *g)
{
	uint64_t ticks = g->steering->host->ticks();
	vec_each (id, &g->dropped)
		if (g->steering->standings.items[*id] == STANDING_DROPPED)
			steering_restore(g->steering, *id, ticks);
	g->dropped.count = 0;
	g->retry_interval = MIN(2 * g->retry_interval, LAST_RETRY_NS);
	steering_publish(g->steering);
}

void governor_decide(struct governor *g, uint64_t now)
{
	double share = g->budget * BUDGET_SHARE, full = share * CREDIT_NS;
	uint32_t patch_us = load_relaxed(&g->steering->host->arena->patch_us);
	if (!g->last_ns) {
		g->last_ns = now;
		g->credit = full;
	}
	if (now - g->cpu_sampled_ns >= CPU_SAMPLE_NS)
		sample_cpu(g, now);
	double allowed = share * (double)(now - g->last_ns) * parallelism(g);
	double spent = (double)g->new_events * g->event_ns * EVENT_COST_FACTOR +
		       (double)(patch_us - g->patch_us) * 1000;
	g->last_ns = now;
	g->new_events = 0;
	g->patch_us = patch_us;
	g->allowed += allowed;
	g->spent += spent;
	g->credit = MIN(g->credit + allowed - spent, full * parallelism(g));
	if (g->spent <= g->allowed) {
		forget_rates(g);
		if (g->dropped.count && now >= g->retry_ns && g->credit >= full / 2)
			retry_dropped(g);
	} else if (g->credit < 0 && g->spent - g->allowed > full * OVERDRAFT_SHARE &&
		   drop_costliest(g, now)) {
		forget_rates(g);
	}
}

void governor_free(struct governor *g)
{
	vec_free(&g->rates);
	vec_free(&g->called);
	map_free(&g->stream_events);
	vec_free(&g->dropped);
	vec_free(&g->was_dropped);
}
