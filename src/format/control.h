/* Control events say what was done to a recording and when, such as a pause or a dropped function.
 * Readers need them to explain gaps. This writes them as the payload of a CHUNK_CONTROL. */
#pragma once

#include "format/common.h"

enum control_kind {
	/* The subject is a process. */
	CONTROL_PAUSE = 1,
	CONTROL_RESUME,
	CONTROL_STOP, /* the recording ended, and the process ran on */
	/* The subject is a function id. */
	CONTROL_DROP, /* the value is 1 if a filter left it out, and 0 for the overhead budget */
	CONTROL_RESTORE,
	CONTROL_TRIGGER, /* a window was saved for a call that ends now; the value is its ticks */
	/* There is no subject. */
	CONTROL_SNAPSHOT,
	CONTROL_RING,         /* the value is its size in bytes */
	CONTROL_BUDGET,       /* in millionths */
	CONTROL_MIN_DURATION, /* in nanoseconds */
	CONTROL_MAX_DEPTH,
	CONTROL_ATTACH,
	CONTROL_OVERWRITTEN, /* a ring has dropped events that no window holds */
	CONTROL_RESOLUTION,  /* in nanoseconds */
	CONTROL_HOLD_UP,     /* the coarse clock was not kept fresh from then, for `value` ticks */
	CONTROL_EXACT_CLOCK, /* the subject is a function that does not use the coarse clock */
	CONTROL_DELAY, /* in nanoseconds; what the trace has of the time before is to be ignored */
	CONTROL_FULL,  /* the trace reached its size limit, and stops then for every process */
};

struct control_event {
	enum control_kind kind;
	uint32_t subject;
	uint64_t ticks, value;
};

static inline bool control_is_of_function(enum control_kind kind)
{
	return kind == CONTROL_DROP || kind == CONTROL_RESTORE || kind == CONTROL_TRIGGER ||
	       kind == CONTROL_EXACT_CLOCK;
}

enum { CONTROL_SIZE_LIMIT = 4 * VARINT_MAX_SIZE };

static inline uint8_t *control_store(uint8_t *to, struct control_event event)
{
	to = store_varint(store_varint(to, event.kind), event.subject);
	return store_varint(store_varint(to, event.ticks), event.value);
}
