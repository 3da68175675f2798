/* Names and places as llvm-xray gives them. Unlike symbols.c it picks one of several aliases, and
 * takes a place from the line table, with its column. */
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "object/xray_map.h"

struct module {
	Dwfl *dwfl;
	Dwfl_Module *module; /* NULL if libdw cannot read the file */
	uint64_t bias;
};

static struct module module_open(const struct binary *binary)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo,
						  .section_address = dwfl_offline_section_address };
	unsetenv("DEBUGINFOD_URLS");
	struct module opened = { .dwfl = dwfl_begin(&callbacks) };
	int fd = dup(binary->file.fd);
	opened.module = dwfl_report_elf(opened.dwfl, binary->path, binary->path, fd, 0, true);
	dwfl_report_end(opened.dwfl, NULL, NULL);
	if (!opened.module)
		close(fd);
	else if (!dwfl_module_getelf(opened.module, &opened.bias))
		opened.module = NULL;
	return opened;
}

struct candidate {
	const char *name, *file;
	uint64_t size;
};

/* Of the symbols at one address the largest wins, and of those the last. */
void xray_map_find_elf_symbols(struct xray_map *map)
{
	struct module opened = module_open(&map->binary);
	struct candidate *best = xcalloc(map->functions.count + 1, sizeof *best);
	struct map by_address = { 0 };
	uint64_t mask = map->binary.header.e_machine == EM_ARM ? ~UINT64_C(1) : UINT64_MAX;
	for (size_t i = 0; i < map->functions.count; i++)
		map_put(&by_address, map->functions.items[i].address & mask, i + 1);
	const char *file = NULL;
	for (int i = 1, count = dwfl_module_getsymtab(opened.module); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		const char *name = dwfl_module_getsym_info(opened.module, i, &symbol, &address,
							   &section, NULL, NULL);
		if (!name)
			continue;
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			file = *name ? name : NULL;
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || section == SHN_UNDEF || !*name)
			continue;
		struct candidate *old = &best[map_get(&by_address, (address - opened.bias) & mask)];
		bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
		if (symbol.st_size >= old->size)
			*old = (struct candidate){ name, local ? file : NULL, symbol.st_size };
	}
	vec_each (function, &map->functions) {
		const struct candidate *found =
			&best[map_get(&by_address, function->address & mask)];
		function->symbol = found->name ? xstrdup(found->name) : NULL;
		function->file = found->file ? xstrdup(lbasename(found->file)) : NULL;
	}
	map_free(&by_address);
	free(best);
	dwfl_end(opened.dwfl);
}

typedef VEC(struct xray_function *) function_vec;

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE((*(struct xray_function *const *)left)->address,
		       (*(struct xray_function *const *)right)->address);
}

static size_t first_from(const function_vec *functions, uint64_t address)
{
	size_t low = 0, high = functions->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (functions->items[middle]->address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void take_line(struct xray_function *function, Dwarf_Line *row)
{
	const char *file = dwarf_linesrc(row, NULL, NULL);
	int line, column;
	if (!file || dwarf_lineno(row, &line) || dwarf_linecol(row, &column))
		return;
	free(function->file);
	function->file = xstrdup(lbasename(file));
	function->line = (uint32_t)line;
	function->column = (uint32_t)column;
}

static void search_unit(Dwarf_Die *unit, const function_vec *wanted, uint64_t shift)
{
	Dwarf_Addr base, low, high;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &low, &high)) > 0;) {
		for (size_t i = first_from(wanted, low - shift);
		     i < wanted->count && wanted->items[i]->address + shift < high; i++) {
			struct xray_function *function = wanted->items[i];
			/* The linker gives address 0 to code that it dropped. */
			if (low || !function->line)
				take_line(function,
					  dwarf_getsrc_die(unit, function->address + shift));
		}
	}
}

void xray_map_find_lines(struct xray_map *map)
{
	if (!map->is_elf)
		return;
	function_vec wanted = { 0 };
	vec_each (function, &map->functions)
		if (function->wants_line)
			vec_push(&wanted, function);
	vec_sort(&wanted, compare_addresses);
	struct module opened = module_open(&map->binary);
	uint64_t bias = 0;
	Dwarf *dwarf = dwfl_module_getdwarf(opened.module, &bias);
	Dwarf_Die unit;
	for (Dwarf_CU *cu = NULL;
	     dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL);)
		search_unit(&unit, &wanted, opened.bias - bias);
	dwfl_end(opened.dwfl);
	vec_free(&wanted);
}
