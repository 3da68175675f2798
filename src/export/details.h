/* The named values that Perfetto and Chrome show for a selected call or mark, such as its argument.
 * They are chosen here so that both formats show the same. */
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
	const struct value_list *values; /* the recorded arguments and result, or NULL */
};

/* Whether the call that is closing has any. Most have none, and take a faster path. */
static inline bool call_has_details(const struct track *track, const struct call *call)
{
	const struct open_slice *slice = vec_last(&track->open);
	return slice->has_argument || call->values || call->uncertain || !call_is_whole(call) ||
	       call->duration != track->time - slice->start;
}

struct details details_of_call(struct timeline *timeline, const struct track *track,
			       const struct call *call);
struct details details_of_mark(const struct mark *mark, const char *data);
