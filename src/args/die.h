/* Shorthands for reading DWARF's entries through libdw. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Damaged debug information can refer to itself, so every walk stops at this depth. */
enum { DIE_DEPTH_LIMIT = 64 };

#define die_each_child(child, parent)                                                              \
	for (Dwarf_Die child##_storage,                                                            \
	     *(child) = dwarf_child(parent, &child##_storage) ? NULL : &child##_storage;           \
	     (child); (child) = dwarf_siblingof(child, child) ? NULL : (child))

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? otherwise
										     : number;
}

/* `out` may be `die`. */
static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), out);
}

static inline bool die_is_rust(Dwarf_Die *die)
{
	Dwarf_Die unit;
	return dwarf_diecu(die, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Rust;
}

static inline bool die_is_record(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}
