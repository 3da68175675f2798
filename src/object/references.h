/* Who can reach a function other than by calling it by name. Each answer errs on the side of
 * "can", so that what it rules out is certain. */
#pragma once

#include "base/map.h"
#include "object/symbols.h"

struct function_references {
	VEC(uint64_t) jumps;  /* the functions that may jump to it */
	VEC(uint64_t) slots;  /* the places in virtual tables that hold it */
	bool address_escapes; /* anywhere else */
	bool jumps_indirectly;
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
