/* The durations of many series of calls, such as one for each function, with exact percentiles in
 * bounded memory. Equal durations are counted together in a hash table, which moves to a scratch
 * file when it is full. A percentile is then found in a few passes over the counts. */
#pragma once

#include "base/file.h"
#include "calls/calls.h"

/* In the order of the choices of --sort and of the graphs' options. */
enum statistic {
	STATISTIC_NONE,
	STATISTIC_COUNT,
	STATISTIC_MIN,
	STATISTIC_MEDIAN,
	STATISTIC_P90,
	STATISTIC_P99,
	STATISTIC_MAX,
	STATISTIC_SUM,
	STATISTIC_LIMIT
};

struct duration_series {
	uint64_t count, min, max;
	double sum;
	/* A series with many calls counts the short ones here, indexed by duration, for speed. */
	uint32_t *short_calls;
	uint64_t short_limit;
};

struct duration_count {
	uint64_t duration;
	uint32_t series, count;
};

/* All zeros is empty. */
struct durations {
	VEC(struct duration_series) series;
	bool wants_percentiles;
	struct duration_count *table; /* open addressing; a count of 0 is a free slot */
	size_t used, capacity;
	size_t busy_series;
	struct file spilled;
	struct error failure;
};

static inline bool statistic_is_percentile(enum statistic statistic)
{
	return statistic >= STATISTIC_MEDIAN && statistic <= STATISTIC_P99;
}

/* XRay takes the distance between two time stamps, whichever is later. */
static inline uint64_t call_ticks(const struct call *call)
{
	return call->end - call->duration <= call->end ? call->duration : -call->duration;
}

void durations_add_slowly(struct durations *durations, uint32_t series, uint64_t ticks);

static inline void durations_add(struct durations *durations, uint32_t series, uint64_t ticks)
{
	if (likely(series < durations->series.count)) {
		struct duration_series *own = &durations->series.items[series];
		if (likely(ticks < own->short_limit && own->short_calls[ticks] < UINT32_MAX - 1)) {
			own->short_calls[ticks]++;
			return;
		}
	}
	durations_add_slowly(durations, series, ticks);
}

/* Call after the last addition. Returns a value for each of the first `count` series, for the
 * caller to free, or NULL on failure. Times are in seconds, or in ticks if `frequency` is 0. */
double *durations_measure(struct durations *durations, size_t count, enum statistic statistic,
			  uint64_t frequency, struct error *err);
void durations_free(struct durations *durations);
