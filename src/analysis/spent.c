#include "analysis/spent.h"

#include <math.h>

#define UNKNOWN_SHARE_LIMIT 0.01
/* Samples are missing, and not just late or unlucky, if they fall short by this many standard
 * deviations and by this share. */
#define MISSING_DEVIATIONS 2.5
#define MISSING_SHARE 0.1
#define DETAIL_SHARE 0.1

void state_times_merge(struct state_times *sum, const struct state_times *more)
{
	for (size_t state = 0; state < RUN_STATES; state++)
		sum->ns[state] += more->ns[state];
}

/* Compensation can take away time in which the thread did not run. */
void sample_counts_merge(struct sample_counts *sum, const struct sample_counts *more)
{
	map_each (entry, &more->by_place)
		map_put(&sum->by_place, entry->key,
			map_get(&sum->by_place, entry->key) + entry->value);
	sum->count += more->count;
}

struct state_times state_times_of(struct state_times reported, uint64_t whole)
{
	for (size_t state = STATE_RUNNING + 1; state < RUN_STATES; state++) {
		reported.ns[state] = MIN(reported.ns[state], whole);
		whole -= reported.ns[state];
	}
	reported.ns[STATE_RUNNING] = whole;
	return reported;
}

bool state_times_are_known(const struct state_times *times)
{
	return (double)times->ns[STATE_UNKNOWN] <=
	       UNKNOWN_SHARE_LIMIT * (double)state_times_sum(times);
}

uint64_t state_times_shown(const struct state_times *times, enum run_state state)
{
	enum run_state largest = STATE_RUNNING;
	for (enum run_state other = 0; other < STATE_UNKNOWN; other++)
		largest = times->ns[other] > times->ns[largest] ? other : largest;
	return times->ns[state] + (state == largest ? times->ns[STATE_UNKNOWN] : 0);
}

bool reader_has_activity(const struct reader *reader)
{
	vec_each (source, &reader->traces)
		if (!source->trace->activity)
			return false;
	return reader->traces.count;
}

bool reader_presumed_running(const struct reader *reader)
{
	vec_each (source, &reader->traces)
		if (source->trace->activity && source->trace->activity->presumes)
			return true;
	return false;
}

/* An ordinary user gets no samples from the kernel, which would leave its time to the others. */
static double samples_missing(uint64_t count, uint64_t running, const struct reader *reader)
{
	if (!reader_has_activity(reader) || reader_presumed_running(reader))
		return 0;
	uint64_t period = reader->traces.items[0].trace->activity->sample_period;
	vec_each (source, &reader->traces)
		if (source->trace->activity->samples_kernel || !period ||
		    source->trace->activity->sample_period != period)
			return 0;
	double expected = (double)running / (double)period, missing = expected - (double)count;
	return missing > MAX(MISSING_DEVIATIONS * sqrt(expected), MISSING_SHARE * expected)
		       ? missing
		       : 0;
}

static int compare_shares(const void *left, const void *right)
{
	const struct sample_share *a = left, *b = right;
	return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->place, b->place);
}

sample_share_vec sample_shares(const struct sample_counts *samples, uint64_t running,
			       const struct reader *reader)
{
	sample_share_vec shares = { 0 };
	double missing = reader->catalog.resolution && !samples->count
				 ? 0
				 : samples_missing(samples->count, running, reader);
	double whole = (double)samples->count + missing;
	map_each (entry, &samples->by_place)
		vec_push(&shares, ((struct sample_share){ (uint32_t)entry->key, entry->value,
							  (double)entry->value / whole }));
	if (missing > 0)
		vec_push(&shares, ((struct sample_share){ NO_PLACE, 0, missing / whole }));
	vec_sort(&shares, compare_shares);
	return shares;
}

const char *sample_share_name(const struct sample_share *share, const struct catalog *catalog)
{
	return share->place == NO_PLACE ? "[kernel]" : catalog->places.all.items[share->place].name;
}

bool sample_shares_add_detail(const sample_share_vec *shares, const struct catalog *catalog,
			      uint32_t function)
{
	double elsewhere = 0;
	vec_each (share, shares)
		if (strcmp(sample_share_name(share, catalog), catalog_name(catalog, function)) !=
			    0 ||
		    catalog->places.all.items[share->place].in_kernel)
			elsewhere += share->share;
	return elsewhere >= DETAIL_SHARE;
}

char *sample_share_describe(const struct sample_share *share, const struct catalog *catalog,
			    uint32_t function)
{
	if (share->place == NO_PLACE)
		return xstrdup("the kernel, going by the samples that are missing");
	return place_describe(&catalog->places.all.items[share->place],
			      catalog->functions.items[function].object);
}

bool wait_ends_by_itself(const struct wait *wait)
{
	return wait && (wait->kind == WAIT_FAULT || strstr(wait->syscall, "sleep") ||
			strstr(wait->syscall, "sync"));
}

char *wait_describe(const struct wait *wait)
{
	static const char *const kinds[WAIT_KINDS] = {
		[WAIT_FAULT] = "on a page fault, or stopped",
		[WAIT_FUTEX] = "on a futex, such as a condition variable",
		[WAIT_LOCK] = "on a lock",
		[WAIT_MUTEX] = "on a mutex",
		[WAIT_RWLOCK] = "on a read-write lock",
		[WAIT_JOIN] = "on the end of a thread",
	};
	if (!wait)
		return xstrdup("on something that was not seen");
	if (kinds[wait->kind])
		return xstrdup(kinds[wait->kind]);
	return concat("in ", wait->syscall, *wait->file ? " on " : NULL, wait->file, NULL);
}
