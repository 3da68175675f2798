/* What DWARF says about the calls that a function makes. */
#pragma once

#include "object/symbols.h"

struct call_site {
	uint64_t return_address;
	bool is_tail;
	const char *callee;      /* the symbol that the source names; NULL for an indirect call */
	uint64_t callee_address; /* 0 if it is not certain, or not in this binary */
	int64_t slot; /* of an indirect call through a table: the offset in it; else -1 */
};

struct function_calls {
	VEC(struct call_site) sites;
	bool complete; /* every tail call is listed, as far as the compiler claims */
};

/* `function` is where it starts. Empty without debug information. */
struct function_calls call_sites_of(struct symbols *symbols, uint64_t function);
/* The functions inlined into it that the code at `address` belongs to, outermost first. */
string_vec call_sites_inlined_at(struct symbols *symbols, uint64_t function, uint64_t address);
