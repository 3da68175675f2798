#include "runtime/patch/tail_cache.h"

uintptr_t known_tails_out[KNOWN_TAILS_MASK + 1];

/* A Bloom filter of the functions whose sleds are about to go off. A false match is harmless. */
static uint32_t avoided[1024];
static bool any_avoided;

static uint32_t filter_bit(uintptr_t function)
{
	return (uint32_t)function * 0x9e3779b1 >> 17;
}

bool tail_cache_avoids(uintptr_t function)
{
	uint32_t bit = filter_bit(function);
	return load_relaxed(&any_avoided) && load_relaxed(&avoided[bit / 32]) >> bit % 32 & 1;
}

void tail_cache_avoid(uintptr_t function)
{
	uint32_t bit = filter_bit(function);
	store_relaxed(&avoided[bit / 32], avoided[bit / 32] | UINT32_C(1) << bit % 32);
	store_relaxed(&any_avoided, true);
}

void tail_cache_clear(void)
{
	for (size_t i = 0; any_avoided && i < COUNT_OF(avoided); i++)
		store_relaxed(&avoided[i], 0);
	store_relaxed(&any_avoided, false);
	for (size_t i = 0; i < COUNT_OF(known_tails_out); i++)
		store_relaxed(&known_tails_out[i], 0);
}
