/* The table of the code that samples were taken in. Places with the same names are one, also across
 * the traces that share a catalog. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

struct code_place {
	/* The innermost function, which may be an inlined one. Code without a name has one in
	 * brackets, such as "[libc.so.6]" or "[tracer]". */
	char *name;
	char *inlined_in; /* the function whose code it is part of; NULL if it was not inlined */
	char *object;     /* may be empty */
	bool in_kernel;   /* on behalf of that code */
};

struct place_table {
	VEC(struct code_place) all;
	struct map by_names; /* hashed, to index + 1 */
	uint64_t size;       /* of the names */
};

/* A table begins with these, once it has been readied. The second is for a sample whose name is
 * missing from the trace. */
enum { TRACERS_PLACE, UNNAMED_PLACE };
void place_table_ready(struct place_table *table);
/* Returns its index. `flags` are those of format/activity.h, and the names may be empty. */
uint32_t place_table_add(struct place_table *table, uint64_t flags, const char *object,
			 const char *function, const char *inlined);
/* Such as "mix, inlined in hash" or "memcpy, in libc.so.6". `object` is that of the function that
 * was open, and goes without saying. For the caller to free. */
char *place_describe(const struct code_place *place, const char *object);
void place_table_free(struct place_table *table);
