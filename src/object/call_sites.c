#include "object/call_sites.h"

#include <dwarf.h>

#include "object/demangle.h"

enum { NESTING_LIMIT = 256 };

/* Finds an attribute under its DWARF 5 number, or under the GNU one that DWARF 4 uses. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned standard, unsigned gnu,
			       Dwarf_Attribute *out)
{
	return dwarf_attr(die, standard, out) ? out : dwarf_attr(die, gnu, out);
}

static const char *symbol_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	return name ? name : dwarf_diename(die);
}

/* A virtual call's target is a register plus an offset. DW_AT_LLVM_virtual_call_origin would name
 * the method, and so say more, but no released clang fixes its number yet. */
static int64_t table_slot(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;
	if ((!dwarf_attr(die, DW_AT_call_target, &attribute) &&
	     !either(die, DW_AT_call_target_clobbered, DW_AT_GNU_call_site_target_clobbered,
		     &attribute)) ||
	    dwarf_getlocation(&attribute, &steps, &count) || count != 1)
		return -1;
	return steps->atom >= DW_OP_breg0 && steps->atom <= DW_OP_breg31 ? (int64_t)steps->number
									 : -1;
}

static void find_callee(struct symbols *symbols, Dwarf_Die *origin, struct call_site *site)
{
	Dwarf_Addr base, low, high;
	site->callee = symbol_of(origin);
	/* The linker gives address 0 to a function that it has folded into another. */
	if (dwarf_ranges(origin, 0, &base, &low, &high) > 0 && low)
		site->callee_address = symbols_from_dwarf(symbols, low);
	else if (site->callee)
		site->callee_address = symbols_address_of(symbols, site->callee);
}

static struct call_site read_site(struct symbols *symbols, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr address = 0;
	Dwarf_Die origin;
	struct call_site site = { .is_tail = either(die, DW_AT_call_tail_call, DW_AT_GNU_tail_call,
						    &attribute),
				  .slot = -1 };
	if (!dwarf_formaddr(either(die, DW_AT_call_return_pc, DW_AT_low_pc, &attribute), &address))
		site.return_address = symbols_from_dwarf(symbols, address);
	if (dwarf_formref_die(either(die, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
			      &origin))
		find_callee(symbols, &origin, &site);
	else
		site.slot = table_slot(die);
	return site;
}

static void read_sites(struct symbols *symbols, Dwarf_Die *scope, int depth,
		       struct function_calls *calls)
{
	Dwarf_Die child;
	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			vec_push(&calls->sites, read_site(symbols, &child));
		else if (depth == NESTING_LIMIT)
			calls->complete = false;
		else if (tag != DW_TAG_subprogram)
			read_sites(symbols, &child, depth + 1, calls);
	}
}

struct function_calls call_sites_of(struct symbols *symbols, uint64_t function)
{
	struct function_calls calls = { .complete = true };
	Dwarf_Attribute attribute;
	Dwarf_Die die;
	if (!symbols_subprogram(symbols, function, &die))
		return (struct function_calls){ 0 };
	read_sites(symbols, &die, 0, &calls);
	/* gcc -g1 claims to list all tail calls, and lists no call at all. */
	calls.complete &=
		either(&die, DW_AT_call_all_calls, DW_AT_GNU_all_call_sites, &attribute) ||
		(calls.sites.count && either(&die, DW_AT_call_all_tail_calls,
					     DW_AT_GNU_all_tail_call_sites, &attribute));
	return calls;
}

static bool is_systems(Dwarf_Die *die)
{
	const char *file = dwarf_decl_file(die);
	return file && (!strncmp(file, "/rustc/", strlen("/rustc/")) ||
			(!strncmp(file, "/usr/", strlen("/usr/")) &&
			 strncmp(file, "/usr/src/", strlen("/usr/src/")) != 0 &&
			 strstr(file, "/include/")));
}

string_vec call_sites_inlined_at(struct symbols *symbols, uint64_t function, uint64_t address,
				 bool own_only)
{
	string_vec names = { 0 };
	Dwarf_Die die;
	if (!symbols_subprogram(symbols, function, &die))
		return names;
	address -= symbols_from_dwarf(symbols, 0);
	for (int end = dwarf_child(&die, &die); !end;) {
		if (dwarf_haspc(&die, address) <= 0) {
			end = dwarf_siblingof(&die, &die);
			continue;
		}
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine && symbol_of(&die) &&
		    !(own_only && is_systems(&die)))
			vec_push(&names, demangle(symbol_of(&die)));
		end = dwarf_child(&die, &die);
	}
	return names;
}
