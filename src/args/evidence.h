/* A compiler may drop a local function's unused result, or a parameter that is always the same, and
 * DWARF does not always say so. The machine code can still prove that a value is passed: someone
 * reads its register. That takes a CPU whose instructions Fluoro decodes; on another, every answer
 * here is false. */
#pragma once

#include "arch/convention.h"
#include "base/map.h"
#include "object/symbols.h"

struct function_reference {
	uint64_t from;
	uint32_t previous; /* the reference before it to the same function, as an index plus 1 */
	bool is_call, takes_address;
};

/* Set the first three and zero the rest. */
struct evidence {
	const struct binary *binary;
	const struct symbols *symbols;
	const struct convention *convention;

	bool scanned;
	struct map by_target; /* a function's address to its last reference, as an index plus 1 */
	VEC(struct function_reference) references;
};

/* Whether it can be called through a pointer, so that no compiler may have changed it. */
bool evidence_of_pointer(struct evidence *evidence, uint64_t function);
/* Whether the function reads that part's register before it writes it. */
bool evidence_of_parameter(const struct evidence *evidence, uint64_t function,
			   const struct place_part *part);
/* Whether it sets every register of that place, and some caller reads it. */
bool evidence_of_result(struct evidence *evidence, uint64_t function, const struct place *place);
void evidence_free(struct evidence *evidence);
