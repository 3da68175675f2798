/* The functions of symbols.h that need DWARF: source locations, and the entry that describes a
 * function. */
#include <dwarf.h>

#include "object/symbols_private.h"

static int compare_ranges(const void *left, const void *right)
{
	return COMPARE(((const struct unit_range *)left)->low,
		       ((const struct unit_range *)right)->low);
}

/* Lists each unit's addresses. libdw's own search needs .debug_aranges, which clang omits. */
static void read_ranges(struct symbols *symbols)
{
	symbols->debug.ranges_read = true;
	Dwarf *dwarf = debug_module_dwarf(&symbols->libdw, &symbols->debug.bias);
	Dwarf_Die die, split;
	uint8_t type;
	for (Dwarf_CU *cu = NULL;
	     dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, &split);) {
		Dwarf_Addr base, low, high;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &low, &high)) > 0;)
			if (low) /* the linker gives address 0 to code that it dropped */
				vec_push(&symbols->debug.ranges,
					 (struct unit_range){ low, high,
							      symbols->debug.units.count });
		bool is_split = type == DW_UT_skeleton && split.addr;
		vec_push(&symbols->debug.units,
			 (struct debug_unit){ .die = is_split ? split : die });
	}
	vec_sort(&symbols->debug.ranges, compare_ranges);
}

static int index_subprogram(Dwarf_Die *die, void *context)
{
	struct symbols *symbols = context;
	Dwarf_Addr base, low, high;
	if (dwarf_ranges(die, 0, &base, &low, &high) > 0) {
		vec_push(&symbols->debug.subprograms, *die);
		map_put(&symbols->debug.subprogram_at, low, symbols->debug.subprograms.count);
	}
	return DWARF_CB_OK;
}

static int compare_address_to_range(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct unit_range *range = item;
	return (address >= range->high) - (address < range->low);
}

static const char *declared_file(Dwarf_Die *die)
{
	/* dwarf_decl_file rejects file 0, which DWARF 5 gives to the unit's main file. */
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die unit, skeleton;
	Dwarf_Files *files;
	uint8_t type;
	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
	    dwarf_cu_info(attribute.cu, NULL, &type, &unit, &skeleton, NULL, NULL, NULL))
		return NULL;
	/* A split unit's files are its skeleton's. The table in a .dwo file is for type units. */
	if (dwarf_getsrcfiles(type == DW_UT_split_compile ? &skeleton : &unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

Dwarf *symbols_dwarf(struct symbols *symbols)
{
	Dwarf_Addr bias;
	return dwfl_module_getdwarf(symbols->libdw.module, &bias);
}

uint64_t symbols_from_dwarf(const struct symbols *symbols, uint64_t address)
{
	return address + symbols->debug.bias - symbols->libdw.bias;
}

/* The compilation unit that holds `address`, which is changed to the address in DWARF. */
static struct debug_unit *unit_at(struct symbols *symbols, uint64_t *address)
{
	struct debug_info *debug = &symbols->debug;
	if (symbols->libdw.module && !debug->ranges_read)
		read_ranges(symbols);
	if (!debug->ranges.count)
		return NULL;
	*address -= symbols_from_dwarf(symbols, 0);
	const struct unit_range *range = bsearch(address, debug->ranges.items, debug->ranges.count,
						 sizeof *range, compare_address_to_range);
	return range ? &debug->units.items[range->unit] : NULL;
}

bool symbols_has_debug_info(struct symbols *symbols, uint64_t address)
{
	return unit_at(symbols, &address);
}

bool symbols_subprogram(struct symbols *symbols, uint64_t function, Dwarf_Die *out)
{
	uint64_t address = function;
	struct debug_unit *unit = unit_at(symbols, &address);
	if (!unit)
		return false;
	if (!unit->indexed)
		dwarf_getfuncs(&unit->die, index_subprogram, symbols, 0);
	unit->indexed = true;
	uint64_t found = map_get(&symbols->debug.subprogram_at, address);
	if (found)
		*out = symbols->debug.subprograms.items[found - 1];
	return found;
}

struct location symbols_line_at(struct symbols *symbols, uint64_t address)
{
	struct debug_unit *unit = unit_at(symbols, &address);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
	const char *file = dwarf_linesrc(row, NULL, NULL);
	int line = 0;
	dwarf_lineno(row, &line);
	return (struct location){ file ? xstrdup(file) : NULL, (uint32_t)line };
}

struct location symbols_locate(struct symbols *symbols, uint64_t function)
{
	Dwarf_Die die;
	int line;
	const char *file =
		symbols_subprogram(symbols, function, &die) && !dwarf_decl_line(&die, &line)
			? declared_file(&die)
			: NULL;
	if (!file) /* -gline-tables-only describes no functions */
		return symbols_line_at(symbols, function);
	return (struct location){ xstrdup(file), (uint32_t)line };
}

void debug_info_free(struct debug_info *debug)
{
	vec_free(&debug->units);
	vec_free(&debug->ranges);
	vec_free(&debug->subprograms);
	map_free(&debug->subprogram_at);
}
