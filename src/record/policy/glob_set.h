/* Finds which of many patterns match a name, without trying each. Every pattern is filed under its
 * whole text. One with wildcards is also filed under its longest plain part, and is tried only on
 * names that contain that part. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

struct glob_link {
	const char *glob;
	uint32_t number;
	uint32_t next; /* under the same key: an index plus 1, or 0 */
};

/* All zeros is empty. The maps lead from a hash to the first link's index plus 1. */
struct glob_set {
	VEC(struct glob_link) links;
	struct map by_text, by_part;
	struct map part_starts; /* holds every prefix of those parts */
};

typedef VEC(uint32_t) glob_matches;

/* `glob` must outlive the set. */
void glob_set_add(struct glob_set *set, const char *glob, uint32_t number);
/* Appends the numbers of the patterns that match, some perhaps more than once. */
void glob_set_find(const struct glob_set *set, const char *name, glob_matches *out);
void glob_set_free(struct glob_set *set);
