/* Chooses the instructions to move into stubs, so that each probe is among them and a jump fits in
 * their place. Such a run of instructions is a site. Control may enter a site only at its start.
 *
 * Where too few bytes lie between two labels, it tries these in turn:
 *   - a hop, which is a short jump to a relay: a long jump in some padding nearby;
 *   - moving a call too, which must then be the site's last instruction;
 *   - absorbing a label, by moving all the jumps that lead to it as well;
 *   - a hop to a relay in the spare bytes of a larger site, which it makes if need be. */
#pragma once

#include "sites/patch/functions.h"

struct site {
	uint64_t start, end;
	uint64_t relay;  /* 0 unless it is too small for a jump */
	bool has_relays; /* of other sites */
};

typedef VEC(struct site) site_vec;

struct placement {
	struct function_set *functions;
	struct map relays; /* by the address of an instruction in the site that hops there */
};

/* Gives a reason to each function that has no room. */
void placement_choose(struct function_set *functions, struct placement *out);
/* Appends a function's sites, its entry's first. One that is not patched may have some, to make
 * room for relays. */
void placement_sites(const struct placement *placement, const struct found_function *function,
		     site_vec *out);
void placement_free(struct placement *placement);
