/* The calls whose arguments and results the page has, as text. There is room for only so many, so
 * it keeps the notable calls and then the longest. They are apart from the slices, so a search
 * finds a call even if the timeline has merged it. */
#pragma once

#include "calls/calls.h"

enum { VALUED_CALL_LIMIT = 100000, VALUED_TEXT_LIMIT = 1000, VALUED_SIZE_LIMIT = 6 << 20 };

struct valued_call {
	uint64_t lane, start, end, busy;
	uint32_t function, depth;
	bool is_notable;
	char *text;
};

/* All zeros is empty. */
struct valued_calls {
	VEC(struct valued_call) kept;
	uint64_t seen;
	uint64_t least_busy; /* a shorter call has no chance */
	size_t size;         /* of the texts */
};

/* `call` has no text yet. */
void valued_calls_add(struct valued_calls *all, struct valued_call call,
		      const struct call_values *values);
/* Cuts the list to the limits. */
void valued_calls_trim(struct valued_calls *all);
void valued_calls_free(struct valued_calls *all);
