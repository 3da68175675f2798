/* Keeps many lists of number pairs, which are appended to in any order and then read one list at a
 * time. When they outgrow a few megabytes, each list's bytes move to a temporary file as one
 * run. */
#pragma once

#include "base/output.h"

struct spool_list {
	byte_vec recent;
	uint64_t last_run; /* where its latest bytes in the file end, or 0 */
};

/* All zeros but `failure` is an empty spool. */
struct spool {
	VEC(struct spool_list) lists;
	size_t room;        /* bytes that the lists hold in memory */
	struct output file; /* has no name until it is needed */
	uint64_t file_size;
	struct error *failure; /* gets the first error */
};

void spool_make_room(struct spool *spool, struct spool_list *list);

static inline void spool_add(struct spool *spool, uint32_t number, uint64_t first, uint64_t second)
{
	struct spool_list *list = &spool->lists.items[number];
	byte_vec *bytes = &list->recent;
	if (unlikely(bytes->count + 2 * VARINT_MAX_SIZE > bytes->capacity))
		spool_make_room(spool, list);
	uint8_t *end = store_varint(store_varint(bytes->items + bytes->count, first), second);
	bytes->count = (size_t)(end - bytes->items);
}

/* Passes a list to `take` in order, in runs that hold whole pairs of varints. */
void spool_read(struct spool *spool, uint32_t number,
		void (*take)(void *context, const byte_vec *run), void *context);
void spool_free(struct spool *spool);
