/* Finds the ways to reach a function other than a direct call: jumps from other functions, slots in
 * virtual tables, and any other use of its address. It scans the binary's code and data for them.
 * In doubt it assumes that a way exists, so what it rules out is certain. */
#pragma once

#include "base/map.h"
#include "object/symbols.h"

struct function_references {
	VEC(uint64_t) jumps;   /* the functions that may jump to it */
	VEC(uint64_t) slots;   /* the places in virtual tables that hold it */
	bool address_escapes;  /* its address is also used in some other way */
	bool jumps_indirectly; /* the function itself jumps through a pointer */
};

struct references {
	const struct binary *binary;
	const struct symbols *symbols;
	struct map by_function;
	struct map pointers; /* the places in data that hold a function's address */
	bool known;          /* false for a CPU whose code cannot be scanned */
};

void references_read(const struct binary *binary, const struct symbols *symbols,
		     struct references *out);
const struct function_references *references_to(const struct references *references,
						uint64_t function);
/* Whether an indirect call can lead straight there. `slot` is as in struct call_site. */
bool references_reach(const struct references *references, uint64_t function, int64_t slot);
void references_free(struct references *references);
