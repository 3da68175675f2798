#include "object/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/demangle.h"
#include "base/map.h"
#include "format/names.h"

struct unit_range {
	uint64_t low, high;
	size_t unit;
};

struct unit {
	Dwarf_Die die;
	bool indexed;
};

struct symbols {
	Dwfl *dwfl;
	Dwfl_Module *module;
	uint64_t bias;
	VEC(struct symbol) by_address;

	bool ranges_read;
	uint64_t dwarf_bias;
	VEC(struct unit) units;
	VEC(struct unit_range) ranges;
	VEC(Dwarf_Die) subprograms;
	struct map subprogram_at; /* address to index + 1 */
};

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return a->address != b->address ? COMPARE(a->address, b->address)
					: strcmp(a->name, b->name);
}

static void read_symbols(struct symbols *symbols)
{
	int count = dwfl_module_getsymtab(symbols->module);
	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		const char *name = dwfl_module_getsym_info(symbols->module, i, &symbol, &address,
							   &section, NULL, NULL);
		if (name && *name && section != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			vec_push(&symbols->by_address,
				 (struct symbol){ address - symbols->bias, name });
	}
	vec_sort(&symbols->by_address, compare_symbols);
}

struct symbols *symbols_open(const struct binary *binary)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	/* With this set, libdw would make the traced program wait for a download. */
	unsetenv("DEBUGINFOD_URLS");
	struct symbols *symbols = xcalloc(1, sizeof *symbols);
	int fd = dup(binary->file.fd);
	symbols->dwfl = dwfl_begin(&callbacks);
	symbols->module = dwfl_report_elf(symbols->dwfl, binary->path, binary->path, fd, 0, true);
	dwfl_report_end(symbols->dwfl, NULL, NULL);
	if (!symbols->module)
		close(fd);
	else if (dwfl_module_getelf(symbols->module, &symbols->bias))
		read_symbols(symbols);
	return symbols;
}

void symbols_close(struct symbols *symbols)
{
	vec_free(&symbols->by_address);
	vec_free(&symbols->units);
	vec_free(&symbols->ranges);
	vec_free(&symbols->subprograms);
	map_free(&symbols->subprogram_at);
	dwfl_end(symbols->dwfl);
	free(symbols);
}

const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address, size_t *count)
{
	const struct symbol *all = symbols->by_address.items;
	size_t low = 0, high = symbols->by_address.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (all[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < symbols->by_address.count && all[high].address == address)
		high++;
	*count = high - low;
	return *count ? all + low : NULL;
}

char *symbols_name(const struct symbols *symbols, uint64_t address)
{
	const char *names[NAME_SYMBOL_LIMIT];
	size_t count;
	const struct symbol *found = symbols_at(symbols, address, &count);
	count = MIN(count, NAME_SYMBOL_LIMIT);
	for (size_t i = 0; i < count; i++)
		names[i] = found[i].name;
	return count ? demangle_set(names, count) : NULL;
}

static int compare_ranges(const void *left, const void *right)
{
	return COMPARE(((const struct unit_range *)left)->low,
		       ((const struct unit_range *)right)->low);
}

/* clang writes no .debug_aranges, which libdw's own search by address needs. */
static void read_ranges(struct symbols *symbols)
{
	symbols->ranges_read = true;
	Dwarf *dwarf = dwfl_module_getdwarf(symbols->module, &symbols->dwarf_bias);
	Dwarf_Die die, split;
	uint8_t type;
	for (Dwarf_CU *cu = NULL;
	     dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, &split);) {
		Dwarf_Addr base, low, high;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &low, &high)) > 0;)
			if (low) /* the linker gives address 0 to code that it dropped */
				vec_push(&symbols->ranges,
					 (struct unit_range){ low, high, symbols->units.count });
		bool is_split = type == DW_UT_skeleton && split.addr;
		vec_push(&symbols->units, (struct unit){ .die = is_split ? split : die });
	}
	vec_sort(&symbols->ranges, compare_ranges);
}

static int index_subprogram(Dwarf_Die *die, void *context)
{
	struct symbols *symbols = context;
	Dwarf_Addr base, low, high;
	if (dwarf_ranges(die, 0, &base, &low, &high) > 0) {
		vec_push(&symbols->subprograms, *die);
		map_put(&symbols->subprogram_at, low, symbols->subprograms.count);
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
	Dwarf_Die unit;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

struct location symbols_locate(struct symbols *symbols, uint64_t address)
{
	if (symbols->module && !symbols->ranges_read)
		read_ranges(symbols);
	if (!symbols->ranges.count)
		return (struct location){ 0 };
	address += symbols->bias - symbols->dwarf_bias;
	const struct unit_range *range =
		bsearch(&address, symbols->ranges.items, symbols->ranges.count, sizeof *range,
			compare_address_to_range);
	if (!range)
		return (struct location){ 0 };
	struct unit *unit = &symbols->units.items[range->unit];
	if (!unit->indexed)
		dwarf_getfuncs(&unit->die, index_subprogram, symbols, 0);
	unit->indexed = true;

	int line = 0;
	const char *file = NULL;
	uint64_t found = map_get(&symbols->subprogram_at, address);
	if (found && !dwarf_decl_line(&symbols->subprograms.items[found - 1], &line))
		file = declared_file(&symbols->subprograms.items[found - 1]);
	if (!file) { /* -gline-tables-only describes no functions */
		Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
		file = dwarf_linesrc(row, NULL, NULL);
		dwarf_lineno(row, &line);
	}
	return (struct location){ file ? xstrdup(file) : NULL, (uint32_t)line };
}
