#include "compat/xray/tool/durations.h"

#include "compat/xray/formats/file_view.h"

enum {
	FIRST_CAPACITY = 1 << 12,
	CAPACITY_LIMIT = 1 << 20,
	BUSY_CALLS = 2048,
	BUSY_SERIES_LIMIT = 256,
	SHORT_TICKS = 8192,
	READ_COUNTS = 4096,
	DIGIT_BITS = 4,
	DIGITS = 1 << DIGIT_BITS,
};

static ALWAYS_INLINE struct duration_count *probe(const struct durations *durations,
						  uint32_t series, uint64_t ticks)
{
	size_t at = (size_t)((ticks + series * UINT64_C(0x2545f4914f6cdd1d)) *
				     UINT64_C(0x9e3779b97f4a7c15) >>
			     (64 - __builtin_ctzll(durations->capacity)));
	for (;; at = (at + 1) & (durations->capacity - 1)) {
		struct duration_count *slot = &durations->table[at];
		if (likely(slot->duration == ticks && slot->series == series) || !slot->count)
			return slot;
	}
}

static void grow(struct durations *durations)
{
	struct duration_count *old = durations->table;
	size_t old_capacity = durations->capacity;
	durations->capacity = MAX(2 * old_capacity, FIRST_CAPACITY);
	durations->table = xcalloc(durations->capacity, sizeof *old);
	for (size_t i = 0; old && i < old_capacity; i++)
		if (old[i].count)
			*probe(durations, old[i].series, old[i].duration) = old[i];
	free(old);
}

/* Leaves the counts at the start of the table, which then cannot be searched. */
static void compact(struct durations *durations)
{
	for (size_t from = 0, to = 0; to < durations->used; from++) {
		durations->table[to] = durations->table[from];
		to += durations->table[to].count != 0;
	}
}

static void spill(struct durations *durations)
{
	compact(durations);
	if (!durations->failure.kind)
		scratch_append(&durations->spilled, durations->table,
			       durations->used * sizeof *durations->table, &durations->failure);
	memset(durations->table, 0, durations->capacity * sizeof *durations->table);
	durations->used = 0;
}

static void keep_count(struct durations *durations, uint32_t series, uint64_t ticks, uint32_t count)
{
	if (!durations->table)
		grow(durations);
	struct duration_count *slot = probe(durations, series, ticks);
	if (slot->count > UINT32_MAX - count) {
		spill(durations);
		slot = probe(durations, series, ticks);
	}
	durations->used += !slot->count;
	*slot = (struct duration_count){ ticks, series, slot->count + count };
	if (durations->used > durations->capacity / 2)
		(durations->capacity < CAPACITY_LIMIT ? grow : spill)(durations);
}

static void add_calls(struct durations *durations, uint32_t series, uint64_t ticks, uint32_t count)
{
	struct duration_series *totals = &durations->series.items[series];
	totals->min = totals->count ? MIN(totals->min, ticks) : ticks;
	totals->max = MAX(totals->max, ticks);
	totals->count += count;
	totals->sum += (double)ticks * count;
	if (durations->wants_percentiles)
		keep_count(durations, series, ticks, count);
}

void durations_add_slowly(struct durations *durations, uint32_t series, uint64_t ticks)
{
	vec_extend(&durations->series, (size_t)series + 1);
	add_calls(durations, series, ticks, 1);
	struct duration_series *own = &durations->series.items[series];
	if (own->count == BUSY_CALLS && own->min < SHORT_TICKS &&
	    durations->busy_series < BUSY_SERIES_LIMIT) {
		own->short_calls = xcalloc(SHORT_TICKS, sizeof *own->short_calls);
		own->short_limit = SHORT_TICKS;
		durations->busy_series++;
	}
}

static void add_short_calls(struct durations *durations)
{
	for (uint32_t series = 0; series < durations->series.count; series++) {
		struct duration_series *own = &durations->series.items[series];
		for (uint32_t ticks = 0; ticks < own->short_limit; ticks++)
			if (own->short_calls[ticks])
				add_calls(durations, series, ticks, own->short_calls[ticks]);
		free(own->short_calls);
		own->short_calls = NULL;
		own->short_limit = 0;
	}
}

/* The search for one series' percentile, a digit at a time from the highest. */
struct percentile_search {
	uint64_t prefix; /* the digits found so far */
	uint64_t rank;   /* among the durations that begin with them */
	uint64_t counts[DIGITS];
};

static void count_digits(const struct duration_count *counts, size_t count, unsigned shift,
			 struct percentile_search *searches)
{
	for (const struct duration_count *item = counts; item < counts + count; item++) {
		struct percentile_search *search = &searches[item->series];
		uint64_t digits = item->duration >> shift;
		if (digits >> DIGIT_BITS == search->prefix)
			search->counts[digits % DIGITS] += item->count;
	}
}

static void choose_digit(struct percentile_search *search)
{
	unsigned digit = 0;
	for (; digit + 1 < DIGITS && search->rank >= search->counts[digit]; digit++)
		search->rank -= search->counts[digit];
	search->prefix = search->prefix << DIGIT_BITS | digit;
	memset(search->counts, 0, sizeof search->counts);
}

static void count_spilled_digits(struct durations *durations, unsigned shift,
				 struct percentile_search *searches)
{
	struct duration_count counts[READ_COUNTS];
	const struct file *file = &durations->spilled;
	for (uint64_t at = 0; at < file->size && !durations->failure.kind; at += sizeof counts) {
		size_t size = (size_t)MIN(sizeof counts, file->size - at);
		if (scratch_read(file, at, size, counts, &durations->failure))
			count_digits(counts, size / sizeof *counts, shift, searches);
	}
}

static void find_percentiles(struct durations *durations, unsigned percent, double *out)
{
	size_t count = durations->series.count;
	struct percentile_search *searches = xcalloc(count + 1, sizeof *searches);
	uint64_t largest = 1;
	for (size_t i = 0; i < count; i++) {
		searches[i].rank = durations->series.items[i].count * percent / 100;
		largest |= durations->series.items[i].max;
	}
	compact(durations);
	for (unsigned digit = (63U - (unsigned)__builtin_clzll(largest)) / DIGIT_BITS + 1;
	     digit--;) {
		if (durations->used)
			count_digits(durations->table, durations->used, digit * DIGIT_BITS,
				     searches);
		count_spilled_digits(durations, digit * DIGIT_BITS, searches);
		for (size_t i = 0; i < count; i++)
			choose_digit(&searches[i]);
	}
	for (size_t i = 0; i < count; i++)
		out[i] = durations->series.items[i].count ? (double)searches[i].prefix : 0;
	free(searches);
}

double *durations_measure(struct durations *durations, size_t count, enum statistic statistic,
			  uint64_t frequency, struct error *err)
{
	static const unsigned percents[STATISTIC_LIMIT] = {
		[STATISTIC_MEDIAN] = 50, [STATISTIC_P90] = 90, [STATISTIC_P99] = 99
	};
	add_short_calls(durations);
	vec_extend(&durations->series, count);
	double *values = xcalloc(durations->series.count + 1, sizeof *values);
	if (percents[statistic])
		find_percentiles(durations, percents[statistic], values);
	for (size_t i = 0; i < count; i++) {
		const struct duration_series *series = &durations->series.items[i];
		const double totals[STATISTIC_LIMIT] = { [STATISTIC_COUNT] = (double)series->count,
							 [STATISTIC_MIN] = (double)series->min,
							 [STATISTIC_MAX] = (double)series->max,
							 [STATISTIC_SUM] = series->sum };
		values[i] += totals[statistic];
		if (frequency && statistic != STATISTIC_COUNT)
			values[i] /= (double)frequency;
	}
	if (!durations->failure.kind)
		return values;
	*err = durations->failure;
	free(values);
	return NULL;
}

void durations_free(struct durations *durations)
{
	vec_each (series, &durations->series)
		free(series->short_calls);
	vec_free(&durations->series);
	free(durations->table);
	scratch_close(&durations->spilled);
	*durations = (struct durations){ 0 };
}
