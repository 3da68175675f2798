/* What DWARF says about the calls that a function makes: where each returns to, whom it calls, and
 * whether it is a tail call. sites/tail_graph.h uses this to find frames that left no events. */
#pragma once

#include "object/symbols.h"

struct call_site {
	uint64_t return_address;
	bool is_tail;
	const char *callee;      /* the symbol that the source names; NULL for an indirect call */
	uint64_t callee_address; /* 0 if it is not certain, or not in this binary */
	int64_t slot;            /* for a virtual call, the offset in the table; otherwise -1 */
};

struct function_calls {
	VEC(struct call_site) sites;
	bool complete; /* every tail call is listed, as far as the compiler claims */
};

/* `function` is the function's address. The result is empty without debug information. */
struct function_calls call_sites_of(struct symbols *symbols, uint64_t function);
/* The functions inlined into it that the code at `address` belongs to, outermost first. With
 * `own_only`, those of the system's headers and of Rust's standard library are left out. */
string_vec call_sites_inlined_at(struct symbols *symbols, uint64_t function, uint64_t address,
				 bool own_only);
