/* Puts regions together into functions, and finds where each is entered and left. A function is
 * one region and the parts, such as GCC's f.cold, that it jumps to. Whatever does not look like
 * compiled code gets a reason, and is left alone. */
#pragma once

#include "sites/patch/survey.h"

enum probe_kind {
	PROBE_ENTRY,
	PROBE_EXIT,
	PROBE_TAIL,
	/* A jump that must go past an entry sled, as it makes no new call: back to the function's
	 * own start, or on to its f.part. */
	PROBE_BYPASS,
};

/* An instruction that must be moved into a stub. */
struct probe {
	uint64_t address;
	enum probe_kind kind;
	uint64_t target; /* of a direct jump */
};

enum { CONTINUATION_LIMIT = 8 };

struct found_function {
	struct slice regions; /* in `members`; the first is where it starts */
	struct slice probes;
	/* For an f.part: the return addresses of the calls that f makes to it, in `continuations`.
	 */
	struct slice continuations;
	const char *reason; /* why it cannot be patched, or NULL */
	bool is_sound;      /* its instructions may be moved, for its own sake or a neighbour's */
	bool is_wanted;
	/* placement.c sets these. */
	bool has_absorbed, has_relays;
};

struct function_set {
	struct survey *survey;
	VEC(struct found_function) all; /* by address */
	VEC(struct region *) members;
	VEC(struct probe) probes;
	address_vec continuations;
};

void functions_find(struct survey *survey, struct function_set *out);
void functions_free(struct function_set *set);

static inline struct region *function_head(const struct function_set *set,
					   const struct found_function *function)
{
	return set->members.items[function->regions.first];
}

/* NULL if the region is NULL or belongs to none. */
static inline struct found_function *function_of(const struct function_set *set,
						 const struct region *region)
{
	return region && region->function ? &set->all.items[region->function - 1] : NULL;
}

static inline bool function_is_patched(const struct found_function *function)
{
	return function && function->is_wanted && !function->reason;
}
