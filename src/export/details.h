/* What a viewer shows beside the name of a selected slice or mark. */
#pragma once

#include "export/timeline.h"

struct detail {
	const char *name;
	const char *text; /* NULL for a number */
	uint64_t number;
};

struct details {
	size_t count;
	struct detail items[4];
};

/* Whether there is more to say of the call that is closing than its slice does. */
static inline bool call_has_details(const struct track *track, const struct call *call)
{
	const struct slice *slice = vec_last(&track->open);
	return slice->has_argument || call->uncertain || !call_is_whole(call) ||
	       call->duration != track->time - slice->start;
}

struct details details_of_call(const struct track *track, const struct call *call);
struct details details_of_mark(const struct mark *mark, const char *data);
