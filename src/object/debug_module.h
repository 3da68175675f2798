/* libdw's view of a binary, which includes its separate debug file. */
#pragma once

#include <elfutils/libdwfl.h>

#include "object/binary.h"

struct debug_module {
	Dwfl *dwfl;
	Dwfl_Module *module; /* NULL if libdw cannot read the file */
	uint64_t bias;       /* libdw's addresses minus the binary's */
	/* Where libelf could not decompress the DWARF by itself: */
	string_vec unpacked;
	struct binary debug_file;
	Dwarf *unpacked_dwarf;
};

struct debug_module debug_module_open(const struct binary *binary);
/* If the binary has no symbol table here, asks the debuginfod servers that the user has named. */
void debug_module_fetch_symbols(struct debug_module *opened);
/* NULL if there is none. `bias` is libdw's addresses minus DWARF's. Call it once. */
Dwarf *debug_module_dwarf(struct debug_module *module, uint64_t *bias);
void debug_module_close(struct debug_module *module);
