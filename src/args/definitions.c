#include "args/definitions.h"

#include <xxhash.h>

#define AMBIGUOUS UINT64_MAX

static uint64_t hash_in_scope(uint64_t scope, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	return XXH3_64bits_withSeed(name, name ? strlen(name) : 0, scope);
}

static void add_definition(struct definitions *definitions, uint64_t key, Dwarf_Die *die)
{
	uint64_t earlier = map_get(&definitions->by_name, key);
	if (!earlier) {
		vec_push(&definitions->dies, *die);
		map_put(&definitions->by_name, key, definitions->dies.count);
	} else if (earlier != AMBIGUOUS &&
		   dwarf_bytesize(&definitions->dies.items[earlier - 1]) != dwarf_bytesize(die)) {
		map_put(&definitions->by_name, key, AMBIGUOUS);
	}
}

static uint64_t hash_symbol(const char *symbol)
{
	return XXH3_64bits_withSeed(symbol, strcspn(symbol, "@"), DW_TAG_subprogram);
}

/* One with neither a prototype nor a parameter may be GCC's stand-in for a built-in function. */
static void add_declaration(struct definitions *definitions, Dwarf_Die *die, int depth)
{
	Dwarf_Attribute attribute;
	Dwarf_Die child;
	const char *symbol = dwarf_formstring(dwarf_attr(die, DW_AT_linkage_name, &attribute));
	symbol = symbol || depth ? symbol : dwarf_diename(die);
	if (symbol && dwarf_hasattr(die, DW_AT_declaration) && !die_is_rust(die) &&
	    (dwarf_hasattr(die, DW_AT_prototyped) ||
	     (!dwarf_child(die, &child) && dwarf_tag(&child) == DW_TAG_formal_parameter)))
		add_definition(definitions, hash_symbol(symbol), die);
}

static void index_scope(struct definitions *definitions, Dwarf_Die *scope, uint64_t hash, int depth)
{
	die_each_child (child, scope) {
		if (dwarf_tag(child) == DW_TAG_subprogram)
			add_declaration(definitions, child, depth);
		if (depth == DIE_DEPTH_LIMIT ||
		    (!die_is_record(child) && dwarf_tag(child) != DW_TAG_namespace))
			continue;
		uint64_t key = hash_in_scope(hash, child);
		if (die_is_record(child) && dwarf_diename(child) &&
		    dwarf_hasattr(child, DW_AT_byte_size))
			add_definition(definitions, key, child);
		index_scope(definitions, child, key, depth + 1);
	}
}

static void index_units(struct definitions *definitions, Dwarf *dwarf)
{
	Dwarf_Die unit, split;
	uint8_t type;
	definitions->indexed = true;
	for (Dwarf_CU *cu = NULL;
	     dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit, &split);)
		index_scope(definitions, type == DW_UT_skeleton && split.addr ? &split : &unit, 0,
			    0);
}

/* Entries have no link to their parent, but lie after it and before its next sibling. Returns the
 * hash of the qualified name. */
static uint64_t descend_to(Dwarf_Die *die, const char **scope_name)
{
	Dwarf_Die scope;
	uint64_t hash = 0;
	*scope_name = NULL;
	if (!dwarf_diecu(die, &scope, NULL, NULL))
		return 0;
	for (int depth = 0; depth < DIE_DEPTH_LIMIT; depth++) {
		Dwarf_Die holder = scope;
		die_each_child (child, &scope) {
			if (dwarf_dieoffset(child) > dwarf_dieoffset(die))
				break;
			holder = *child;
		}
		hash = hash_in_scope(hash, &holder);
		if (holder.addr == die->addr || holder.addr == scope.addr)
			break;
		scope = holder;
		*scope_name = dwarf_diename(&scope);
	}
	return hash;
}

const char *die_scope_name(Dwarf_Die *die)
{
	const char *name;
	descend_to(die, &name);
	return name ? name : "";
}

static bool look_up(struct definitions *definitions, Dwarf *dwarf, uint64_t key, Dwarf_Die *out)
{
	if (!definitions->indexed)
		index_units(definitions, dwarf);
	uint64_t found = map_get(&definitions->by_name, key);
	if (!found || found == AMBIGUOUS)
		return false;
	*out = definitions->dies.items[found - 1];
	return true;
}

bool definitions_find(struct definitions *definitions, Dwarf *dwarf, Dwarf_Die *declaration,
		      Dwarf_Die *out)
{
	const char *scope_name;
	return look_up(definitions, dwarf, descend_to(declaration, &scope_name), out);
}

bool definitions_find_function(struct definitions *definitions, Dwarf *dwarf, const char *symbol,
			       Dwarf_Die *out)
{
	return look_up(definitions, dwarf, hash_symbol(symbol), out);
}

void definitions_free(struct definitions *definitions)
{
	map_free(&definitions->by_name);
	vec_free(&definitions->dies);
}
