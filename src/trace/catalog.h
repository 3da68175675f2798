/* The table of the functions that readers have met. Events, calls and reports refer to a function
 * by its index here, so they can use plain arrays. Several traces can share one catalog, which
 * merges their functions by name. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "trace/places.h"

/* How far the recorder's times of a call can be from a reader's. */
enum { TRIGGER_SLACK_NS = 100 };

struct function {
	char *name;
	char *object, *build_id; /* of the program or library; may be empty */
	char *file;              /* empty if unknown */
	uint64_t address;        /* at link time */
	uint64_t trigger_ns;     /* the shortest of its calls for which a window was saved, or 0 */
	uint32_t line;
	uint32_t frame_size;
	uint32_t stands_for; /* if this is an alias of another entry: that one's index + 1 */
	/* If this stands for time that is unassigned: the innermost and outermost function that it
	 * may belong to, as index + 1. The second is 0 for untraced code. */
	uint32_t candidates[2];
	bool resumes;         /* it is the part of a C++ coroutine that runs when that is resumed */
	bool clone;           /* a compiler's copy, merged with the original */
	bool has_exact_clock; /* although the trace has a resolution */
	bool partial;         /* it was not traced all the time */
	bool named;           /* false if `name` is only a stand-in */
};

/* The items of one function's recorded values, as format/layout.h has them. */
struct layout {
	size_t size;
	uint8_t items[];
};

struct catalog {
	VEC(struct function) functions;
	struct map by_name;     /* name and ordinal, hashed, to index + 1 */
	struct map by_place;    /* in the current trace: name, object and address to index + 1 */
	uint64_t resolution;    /* the coarsest of its traces, or 0 */
	bool by_site;           /* set by the caller: name calls by their call site, if known */
	struct map name_counts; /* in the current trace: functions that share each name */
	struct map layouts;     /* hashed, to a struct layout */
	struct place_table places;
	struct enricher *enricher; /* set by the caller, or NULL: names what a trace does not */
};

/* Call before each trace. Functions of one name stay apart within a trace, and the nth of them is
 * merged with the nth of an earlier trace. */
void catalog_begin_trace(struct catalog *catalog);
/* Returns the function's index. Copies the strings; NULL ones become empty. */
uint32_t catalog_add(struct catalog *catalog, const struct function *function);
/* The same under `name`, which it frees. */
uint32_t catalog_add_named(struct catalog *catalog, struct function function, char *name);
void catalog_free(struct catalog *catalog);

/* The function that an alias stands for; any other function is its own. */
static inline uint32_t catalog_code_of(const struct catalog *catalog, uint32_t function)
{
	uint32_t original = function < catalog->functions.count
				    ? catalog->functions.items[function].stands_for
				    : 0;
	return original ? original - 1 : function;
}

static inline bool catalog_is_unassigned(const struct catalog *catalog, uint32_t function)
{
	return catalog->functions.items[function].candidates[0];
}

/* Whether a call that long is one of those that a flight recorder waited for. */
static inline bool catalog_is_trigger(const struct catalog *catalog, uint32_t function,
				      uint64_t duration)
{
	uint64_t least = catalog->functions.items[function].trigger_ns;
	return least && duration + TRIGGER_SLACK_NS >= least;
}

/* A duration of this function that is below the result is not known any better. */
static inline uint64_t catalog_resolution(const struct catalog *catalog, uint32_t function)
{
	return !catalog->resolution || catalog->functions.items[catalog_code_of(catalog, function)]
					       .has_exact_clock
		       ? 0
		       : catalog->resolution;
}

static inline const char *catalog_name(const struct catalog *catalog, uint32_t function)
{
	return catalog->functions.items[function].name;
}
