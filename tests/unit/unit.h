/* cmocka with what it needs included first, and a seeded source of random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* base/error.h has its own */

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline uint64_t random_next(uint64_t *seed)
{
	uint64_t mixed = *seed += 0x9e3779b97f4a7c15;
	mixed = (mixed ^ mixed >> 31) * 0xd6e8feb86659fd93;
	return mixed ^ mixed >> 32;
}

/* Of any magnitude up to `bits`, each as likely as the others. */
static inline uint64_t random_magnitude(uint64_t *seed, unsigned bits)
{
	uint64_t shift = 64 - bits + random_next(seed) % bits;
	return random_next(seed) >> shift;
}
