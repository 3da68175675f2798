/* Allocation and growable arrays for the tools. They allocate with libiberty's xmalloc family,
 * which reports exhaustion and exits, so callers do not check for NULL. */
#pragma once

#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty.h>

#include "format/common.h"

/* A growable array. All zeros is empty; growing moves the items. */
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

static inline void *vec_grown(void *items, size_t item_size, size_t wanted, size_t *capacity)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = MAX(MAX(wanted, 4), *capacity * 2);
	return xrealloc(items, *capacity * item_size);
}

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

#define vec_reserve(vec, wanted)                                                                   \
	((vec)->items = vec_grown((vec)->items, vec_item_size(vec), wanted, &(vec)->capacity))

#define vec_push(vec, ...)                                                                         \
	(unlikely((vec)->count >= (vec)->capacity) ? (void)vec_reserve(vec, (vec)->count + 1)      \
						   : (void)0,                                      \
	 (void)((vec)->items[(vec)->count++] = __VA_ARGS__))

/* The analyzer would otherwise follow a path on which the wanted count is 0. */
#ifdef __clang_analyzer__
#define vec_assume_items(vec) __builtin_assume((vec)->items != NULL)
#else
#define vec_assume_items(vec) (void)0
#endif

/* Appends zeroed items until there are at least `wanted`. */
#define vec_extend(vec, wanted)                                                                    \
	do {                                                                                       \
		size_t wanted_ = (wanted);                                                         \
		if (wanted_ > (vec)->count) {                                                      \
			vec_reserve(vec, wanted_);                                                 \
			memset((vec)->items + (vec)->count, 0,                                     \
			       (wanted_ - (vec)->count) * vec_item_size(vec));                     \
			(vec)->count = wanted_;                                                    \
		}                                                                                  \
		vec_assume_items(vec);                                                             \
	} while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_each(item, vec)                                                                        \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                     \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare)                                                                     \
	((vec)->count ? qsort((vec)->items, (vec)->count, vec_item_size(vec), compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef VEC(uint8_t) byte_vec;
typedef VEC(char *) string_vec;

static inline void bytes_append(byte_vec *bytes, const void *data, size_t size)
{
	vec_reserve(bytes, bytes->count + size);
	if (size)
		memcpy(bytes->items + bytes->count, data, size);
	bytes->count += size;
}

static inline void bytes_append_varint(byte_vec *bytes, uint64_t number)
{
	vec_reserve(bytes, bytes->count + VARINT_MAX_SIZE);
	bytes->count = (size_t)(store_varint(bytes->items + bytes->count, number) - bytes->items);
}

static inline void strings_free(string_vec *strings)
{
	vec_each (text, strings)
		free(*text);
	vec_free(strings);
}
