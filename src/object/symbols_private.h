/* The inside of `struct symbols`, shared by symbols.c, which reads the symbol table, and
 * debug_info.c, which reads DWARF. DWARF is indexed one compilation unit at a time, on first
 * use. */
#pragma once

#include "base/map.h"
#include "object/symbols.h"

struct unit_range {
	uint64_t low, high;
	size_t unit;
};

struct debug_unit {
	Dwarf_Die die;
	bool indexed;
};

struct debug_info {
	bool ranges_read;
	uint64_t bias;
	VEC(struct debug_unit) units;
	VEC(struct unit_range) ranges;
	VEC(Dwarf_Die) subprograms;
	struct map subprogram_at; /* address to index + 1 */
};

typedef VEC(struct symbol) symbol_vec;

struct symbols {
	struct debug_module libdw;
	symbol_vec functions, tables; /* by address; the tables are C++'s virtual ones */
	struct map by_name;           /* hashed name to address; built on first use */
	struct debug_info debug;
};

void debug_info_free(struct debug_info *debug);
