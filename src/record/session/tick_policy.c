#include "record/session/tick_policy.h"

#include "record/session/arena_server.h"

/* The clock is lent if wake-ups would take this share of a CPU. */
#define DEAR_SHARE 0.25
#define CROWDED_SHARE 0.4
#define RECENT_REVIEWS 16
/* After giving up, it waits before it tries again, and for twice as long each time. */
#define FIRST_PAUSE_NS (50 * MS)
#define LAST_PAUSE_NS (10000 * MS)

static bool lacks_cpu(struct tick_policy *p, struct tick_review review)
{
	p->crowding += (review.is_crowded - p->crowding) / RECENT_REVIEWS;
	if (review.now_ns < p->paused_until || p->crowding < CROWDED_SHARE)
		return review.now_ns < p->paused_until;
	bool is_again = review.now_ns - p->paused_until < p->pause_ns;
	p->pause_ns = is_again ? MIN(2 * p->pause_ns, LAST_PAUSE_NS) : FIRST_PAUSE_NS;
	p->paused_until = review.now_ns + p->pause_ns;
	return true;
}

enum tick_mode tick_policy_choose(struct tick_policy *p, struct tick_review review)
{
	double cost = (double)(p->timer_cost.arming_ns + p->timer_cost.interrupt_ns) /
		      (double)p->period_ns,
	       saved = (double)review.events * p->clock_read_ns / (double)review.length_ns;
	if (!review.events)
		return TICK_REST;
	if (lacks_cpu(p, review) && (cost > DEAR_SHARE || cost > saved))
		return TICK_GIVE_UP;
	return cost > DEAR_SHARE ? TICK_LEND : TICK_WAKE;
}
