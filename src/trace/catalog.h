/* The functions that readers have met, numbered densely. Traces that share a catalog have their
 * functions merged by name. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

struct function {
	char *name;
	char *object, *build_id; /* of the program or library; may be empty */
	char *file;              /* empty if unknown */
	uint64_t address;        /* at link time */
	uint32_t line;
	uint32_t frame_size;
	uint32_t stands_for; /* for another name of a function in the catalog: its index + 1 */
	bool clone;          /* counts as the function that it was copied from */
	bool partial;        /* it was not traced all the time */
	bool named;          /* false if `name` is only a stand-in */
};

struct catalog {
	VEC(struct function) functions;
	struct map by_name;  /* name and ordinal, hashed, to index + 1 */
	struct map by_place; /* in the current trace: name, object and address to index + 1 */
	bool by_site; /* set by the user: name calls by where they were made, if the trace says */
	struct map name_counts; /* in the current trace: functions that share each name */
};

/* Two static functions of one name stay apart within a trace, so each trace must say it begins. */
void catalog_begin_trace(struct catalog *catalog);
/* Returns the function's index. Copies the strings; NULL ones become empty. */
uint32_t catalog_add(struct catalog *catalog, const struct function *function);
void catalog_free(struct catalog *catalog);

/* The function whose events begin and end calls of this one. */
static inline uint32_t catalog_code_of(const struct catalog *catalog, uint32_t function)
{
	uint32_t original = function < catalog->functions.count
				    ? catalog->functions.items[function].stands_for
				    : 0;
	return original ? original - 1 : function;
}

static inline const char *catalog_name(const struct catalog *catalog, uint32_t function)
{
	return catalog->functions.items[function].name;
}
