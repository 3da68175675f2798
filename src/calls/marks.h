/* A mark is what a program logs beside its calls: an argument, one of XRay's custom or typed
 * events, or an instant or span of <fluoro/fluoro.h>. The engine hands each to the sink, with its
 * call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum mark_kind {
	MARK_ARGUMENT, /* `value` is the first argument of the call just begun */
	MARK_CUSTOM,
	MARK_TYPED, /* `value` is the type */
	MARK_INSTANT,
	MARK_SPAN_BEGIN,
	MARK_SPAN_END, /* has the name and value of its beginning; a thread's spans nest */
	MARK_VALUES,   /* the arguments of the call just begun; only for a sink that asks */
};

struct mark {
	enum mark_kind kind;
	uint32_t thread, stack;
	uint32_t function, node; /* of the innermost call; UINT32_MAX and 0 outside calls */
	uint64_t time;
	uint64_t duration; /* of a span, at its end */
	uint64_t value;
	const uint8_t *bytes; /* a name or a payload, with no NUL at its end */
	uint32_t size;
	uint64_t full_size;          /* before a payload was cut */
	const struct layout *layout; /* of MARK_VALUES */
};

/* Such a mark is left out with its call. */
static inline bool mark_is_of_call(const struct mark *mark)
{
	return mark->kind == MARK_ARGUMENT || mark->kind == MARK_VALUES;
}

/* One line of printable text, for the caller to free. */
char *mark_describe(const struct mark *mark);
