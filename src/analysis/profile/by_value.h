/* Splits each function's calls by one recorded value, for `fluoro report --by`. It is a sink in
 * front of a profile, which sees each function and value, a group, as a function of its own. Calls
 * without that value are left out. */
#pragma once

#include "analysis/call_states.h"

/* A function's further values share one group. So do all new ones, once the groups are too many. */
enum { VALUES_PER_FUNCTION = 1000, VALUE_GROUP_LIMIT = 100000 };

struct value_group {
	uint32_t function;
	bool is_rest;       /* it has the values past the limit */
	struct value value; /* owns its text */
};

/* Set `inner` and `name`, zero the rest, and call by_value_init. */
struct by_value {
	struct sink sink;
	struct sink *inner;
	const char *name;

	VEC(struct value_group) groups;
	bool overflowed;
	string_vec other_names; /* some that were recorded, for when `name` was not */

	struct map by_hash;
	VEC(uint32_t) counts; /* of groups, by function */
	struct value_list values;
	struct call_states open;
};

void by_value_init(struct by_value *split);
/* A catalog with an entry for each group, named as in `handle: "get"`. */
struct catalog by_value_catalog(const struct by_value *split, const struct catalog *functions);
void by_value_free(struct by_value *split);
