/* The planner works out how to trace a binary's functions that have no sleds, and its imports. The
 * result is the plan of format/plan.h, and a list of the functions with the reason for each that
 * cannot be patched safely.
 *
 *   survey.h      what the code is, and how control gets to each instruction
 *   functions.h   which code is one function, and where that is entered and left
 *   imports.h     which instructions reach imported functions
 *   placement.h   which instructions to move
 *   stubs.h       their copies, with sleds
 *   image.h       the tables around those
 *
 * arch/rewrite.h has all that it knows of the CPU. It trusts nothing in the binary. */
#pragma once

#include "object/symbols.h"
#include "sites/sled_map.h"

struct patch_function {
	uint64_t address;   /* of an import: its slot's */
	char *import;       /* the name to record for an import, or NULL */
	const char *reason; /* why it cannot be patched, or NULL */
};

struct patch_request {
	bool functions, imports;
	/* Optional. No work is spent on a function that is not wanted. */
	bool (*wants)(void *context, const struct patch_function *function);
	void *context;
};

struct moved_code {
	uint64_t start, end;
};

typedef VEC(struct patch_function) patch_function_vec;

struct patch_plan {
	patch_function_vec patched; /* in the plan's order */
	patch_function_vec unwanted, refused;
	size_t import_count;   /* of the patched */
	bool may_miss_imports; /* some calls of them, that is */
	byte_vec bytes;
	/* The stubs' sleds, where they would be with the image at its origin. */
	VEC(struct sled) sleds;
	VEC(struct moved_code) moved; /* by address */
};

/* Fails, with a reason that can follow the binary's name, if none of it can be patched. `out` is to
 * be freed whatever the result. */
bool patch_plan_make(const struct sled_map *sleds, struct symbols *symbols,
		     const struct patch_request *request, struct patch_plan *out,
		     struct error *err);
/* Whether a thread at this link-time address would be inside a detour, once those are written. */
bool patch_plan_splits(const struct patch_plan *plan, uint64_t address);
void patch_plan_free(struct patch_plan *plan);
