/* A compilation unit often only declares a struct or class, and another defines it. This finds the
 * definition by its qualified name. It also finds the declaration of an imported function. The
 * first search reads the top levels of every unit. */
#pragma once

#include "args/die.h"
#include "base/map.h"
#include "base/memory.h"

/* All zeros at the start. */
struct definitions {
	bool indexed;
	struct map by_name; /* hashed, to the index plus 1 */
	VEC(Dwarf_Die) dies;
};

/* False if there is none, or several that differ in size. */
bool definitions_find(struct definitions *definitions, Dwarf *dwarf, Dwarf_Die *declaration,
		      Dwarf_Die *out);
/* By its symbol. Compilers declare most of the functions that optimised code calls. */
bool definitions_find_function(struct definitions *definitions, Dwarf *dwarf, const char *symbol,
			       Dwarf_Die *out);
void definitions_free(struct definitions *definitions);
/* The name of the namespace or class that directly holds the entry, or "". */
const char *die_scope_name(Dwarf_Die *die);
