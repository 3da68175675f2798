/* Writes the payload of a facts chunk: what was done to the recording, and when. */
#pragma once

#include "format/common.h"

enum fact_kind {
	/* The subject is a process. */
	FACT_PAUSE = 1,
	FACT_RESUME,
	FACT_STOP, /* the recording ended, and the process ran on */
	/* The subject is a function id. */
	FACT_DROP, /* the value is 1 if a filter left it out, and 0 for the overhead budget */
	FACT_RESTORE,
	FACT_TRIGGER, /* a window was saved for a call that ends now; the value is its ticks */
	/* There is no subject. */
	FACT_SNAPSHOT,
	FACT_RING,         /* the value is its size in bytes */
	FACT_BUDGET,       /* in millionths */
	FACT_MIN_DURATION, /* in nanoseconds */
	FACT_MAX_DEPTH,
	FACT_ATTACH,
	FACT_OVERWRITTEN, /* a ring has dropped events that no window holds */
};

struct fact {
	enum fact_kind kind;
	uint32_t subject;
	uint64_t ticks, value;
};

enum { FACT_SIZE_LIMIT = 4 * VARINT_MAX_SIZE };

static inline uint8_t *fact_store(uint8_t *to, struct fact fact)
{
	to = store_varint(store_varint(to, fact.kind), fact.subject);
	return store_varint(store_varint(to, fact.ticks), fact.value);
}
