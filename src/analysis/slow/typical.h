/* Picks the typical calls of a function, with which its slow calls are compared: those just below
 * the median of a random sample. The choice depends on that function's calls alone, so `slow` and
 * the page make the same one. */
#pragma once

#include "base/memory.h"

enum { SAMPLE_SIZE = 512, TYPICAL_LIMIT = 32 };

/* Identifies a call so that the second pass finds it again, even if the trace has grown. */
struct pick {
	uint32_t function;
	uint32_t thread;  /* in which it began, counted across all traces */
	uint64_t ordinal; /* among the calls that began in that thread, from 1 */
	uint64_t duration;
	bool slow, typical;
};

typedef VEC(struct pick) pick_vec;

/* Where a function's `count`th call goes in its sample; SAMPLE_SIZE or more if nowhere. This is
 * reservoir sampling: each call is equally likely to stay. */
static inline uint64_t sample_place(uint64_t count)
{
	if (count <= SAMPLE_SIZE)
		return count - 1;
	uint64_t mixed = count * 0x9e3779b97f4a7c15;
	mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
	return (uint64_t)(int64_t)((double)(int64_t)(mixed >> 11) * 0x1p-53 *
				   (double)(int64_t)count);
}

static inline void sample_put(pick_vec *sample, uint64_t place, struct pick pick)
{
	vec_extend(sample, place + 1);
	sample->items[place] = pick;
}

/* Moves the typical calls of `sample` to `picks`, and frees it. */
void picks_add_typical(pick_vec *picks, pick_vec *sample);
void picks_keep_slowest(pick_vec *picks, uint32_t top);
/* Orders them by thread and ordinal. A call that is both slow and typical becomes one pick. */
void picks_put_in_order(pick_vec *picks);
