/* Shared by symbols.c, which reads the symbol table, and debug_info.c, which reads DWARF. */
#pragma once

#include <elfutils/libdwfl.h>

#include "base/map.h"
#include "object/symbols.h"

struct unit_range {
	uint64_t low, high;
	size_t unit;
};

struct unit {
	Dwarf_Die die;
	bool indexed;
};

struct debug_info {
	bool ranges_read;
	uint64_t bias;
	VEC(struct unit) units;
	VEC(struct unit_range) ranges;
	VEC(Dwarf_Die) subprograms;
	struct map subprogram_at; /* address to index + 1 */
};

typedef VEC(struct symbol) symbol_vec;

struct symbols {
	Dwfl *dwfl;
	Dwfl_Module *module;
	uint64_t bias;
	symbol_vec functions, tables; /* by address; the tables are C++'s virtual ones */
	struct map by_name;           /* made on first use: a hash to an address */
	struct debug_info debug;
};

void debug_info_free(struct debug_info *debug);
