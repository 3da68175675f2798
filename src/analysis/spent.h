/* Sums of what the engine reports of a call's own time (struct spent_time): how long its thread was
 * in each state, and where the samples fell. */
#pragma once

#include "reader/reader.h"

/* By enum run_state. Running time is never reported, but is what is left of the whole. */
struct state_times {
	uint64_t ns[RUN_STATES];
};

static inline void state_times_add(struct state_times *times, const struct stretch *stretch)
{
	if (stretch->state != STATE_RUNNING)
		times->ns[stretch->state] += stretch->end - stretch->start;
}

static inline uint64_t state_times_sum(const struct state_times *times)
{
	uint64_t whole = 0;
	for (size_t state = 0; state < RUN_STATES; state++)
		whole += times->ns[state];
	return whole;
}

void state_times_merge(struct state_times *sum, const struct state_times *more);
/* Fills in the running time, so that the states add up to `whole`. */
struct state_times state_times_of(struct state_times reported, uint64_t whole);
/* Whether so little of a completed sum is unknown that the rest can be shown without it. */
bool state_times_are_known(const struct state_times *times);
/* Then that little counts towards the largest state. */
uint64_t state_times_shown(const struct state_times *times, enum run_state state);

/* Whether all the traces that were read say what their threads were doing. */
bool reader_has_activity(const struct reader *reader);
/* Whether waits of a few milliseconds may have passed for running. */
bool reader_presumed_running(const struct reader *reader);

struct sample_counts {
	struct map by_place;
	uint64_t count;
};

struct sample_share {
	uint32_t place; /* NO_PLACE for running time that left no samples, as in the kernel */
	uint64_t count;
	double share; /* from 0 to 1 */
};

typedef VEC(struct sample_share) sample_share_vec;

static inline void sample_counts_add(struct sample_counts *samples, const struct stretch *stretch)
{
	if (stretch->place == NO_PLACE)
		return;
	map_put(&samples->by_place, stretch->place,
		map_get(&samples->by_place, stretch->place) + 1);
	samples->count++;
}

void sample_counts_merge(struct sample_counts *sum, const struct sample_counts *more);
/* Largest first, for the caller to free. The samples were taken in `running` nanoseconds. */
sample_share_vec sample_shares(const struct sample_counts *samples, uint64_t running,
			       const struct reader *reader);
/* Whether they show more than that the function ran its own code. */
bool sample_shares_add_detail(const sample_share_vec *shares, const struct catalog *catalog,
			      uint32_t function);
const char *sample_share_name(const struct sample_share *share, const struct catalog *catalog);
/* As place_describe, for time in `function`; for the caller to free. */
char *sample_share_describe(const struct sample_share *share, const struct catalog *catalog,
			    uint32_t function);
/* Whether a timer or a disk ends it, and not another thread or program. `wait` may be NULL. */
bool wait_ends_by_itself(const struct wait *wait);
/* Such as "on a mutex" or "in read of /etc/hosts", for the caller to free. `wait` may be NULL. */
char *wait_describe(const struct wait *wait);
