/* Small helpers that the runtime and the tools share: atomics, little-endian access and
 * variable-length integers. None calls into libc, so all are safe in a signal handler. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))

#define load_relaxed(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define store_relaxed(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define fetch_add(place, value) __atomic_fetch_add(place, value, __ATOMIC_SEQ_CST)
#define compare_swap(place, old, new) __sync_bool_compare_and_swap(place, old, new)

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & -alignment;
}

static inline uint16_t load_le16(const void *from)
{
	uint16_t value;
	__builtin_memcpy(&value, from, sizeof value);
	return le16toh(value);
}

static inline uint32_t load_le32(const void *from)
{
	uint32_t value;
	__builtin_memcpy(&value, from, sizeof value);
	return le32toh(value);
}

static inline uint64_t load_le64(const void *from)
{
	uint64_t value;
	__builtin_memcpy(&value, from, sizeof value);
	return le64toh(value);
}

static inline void store_le32(void *to, uint32_t value)
{
	value = htole32(value);
	__builtin_memcpy(to, &value, sizeof value);
}

static inline void store_le64(void *to, uint64_t value)
{
	value = htole64(value);
	__builtin_memcpy(to, &value, sizeof value);
}

enum { VARINT_MAX_SIZE = 10 };

/* Unsigned LEB128. Returns the end of what it wrote. */
static inline uint8_t *store_varint(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to++ = (uint8_t)value;
	return to;
}

static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t value)
{
	return (int64_t)(value >> 1 ^ -(value & 1));
}

/* A count that 32-bit and 64-bit processes can both add to without a lock. */
struct wide_count {
	uint32_t low, high;
};

static inline void wide_count_add(struct wide_count *count, uint32_t amount)
{
	if (fetch_add(&count->low, amount) > UINT32_MAX - amount)
		fetch_add(&count->high, 1);
}

static inline uint64_t wide_count_value(const struct wide_count *count)
{
	return (uint64_t)load_relaxed(&count->high) << 32 | load_relaxed(&count->low);
}
