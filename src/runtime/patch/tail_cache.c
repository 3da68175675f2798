#include "runtime/patch/tail_cache.h"

uintptr_t tail_cache[TAIL_CACHE_SIZE][TARGET_UNKNOWN];
static uint32_t clears;

/* A Bloom filter of the functions whose sleds are about to go off. A false match is harmless. */
static uint32_t avoided[1024];
static bool any_avoided;

static uintptr_t *row_of(uintptr_t target, uint32_t way)
{
	uint32_t first = (uint32_t)target * ADDRESS_HASH >> (32 - TAIL_CACHE_BITS);
	return tail_cache[(first + way) % TAIL_CACHE_SIZE];
}

enum tail_target tail_cache_find(uintptr_t target)
{
	for (enum tail_target answer = 0; answer < TARGET_UNKNOWN; answer++)
		for (uint32_t way = 0; target && way < TAIL_CACHE_WAYS; way++)
			if (load_relaxed(&row_of(target, way)[answer]) == target)
				return answer;
	return TARGET_UNKNOWN;
}

uint32_t tail_cache_version(void)
{
	return load_acquire(&clears);
}

void tail_cache_add(uintptr_t target, enum tail_target answer, uint32_t version)
{
	uint32_t way = 0;
	while (way < TAIL_CACHE_WAYS - 1 && load_relaxed(&row_of(target, way)[answer]))
		way++;
	uintptr_t *entry = &row_of(target, way)[answer];
	store_relaxed(entry, target);
	/* A full barrier: either this sees a clear begin, or the clear sees the entry. */
	if (fetch_add(&clears, 0) != version)
		store_relaxed(entry, 0);
}

void tail_cache_clear_targets(void)
{
	fetch_add(&clears, 1);
	for (size_t row = 0; row < TAIL_CACHE_SIZE; row++)
		for (enum tail_target answer = 0; answer < TARGET_UNKNOWN; answer++)
			if (load_relaxed(&tail_cache[row][answer])) /* spares the unused pages */
				store_relaxed(&tail_cache[row][answer], 0);
}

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
	tail_cache_clear_targets();
}
