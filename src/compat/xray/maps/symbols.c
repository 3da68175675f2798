/* Finds names and source locations as llvm-xray does. Unlike object/symbols.h, it picks one of
 * several aliases, and takes the location from the line table, with its column. */
#include "object/symbols.h"
#include "compat/xray/maps/map.h"

/* Symbols come from libdw, which also finds a separate debug file. It refuses a library that has no
 * program headers, and then they come straight from the ELF section in `entries`. */
struct symbol_source {
	struct debug_module opened;
	Elf *elf;
	Elf_Data *entries;
	size_t strings;
	int count;
};

static struct symbol_source source_open(const struct binary *binary)
{
	struct symbol_source source = { .opened = debug_module_open(binary), .elf = binary->elf };
	Elf_Scn *table = binary_section(binary, ".symtab");
	GElf_Shdr header;
	table = table ? table : binary_section(binary, ".dynsym");
	source.count = dwfl_module_getsymtab(source.opened.module);
	if (source.count <= 1 && gelf_getshdr(table, &header) &&
	    (source.entries = elf_getdata(table, NULL))) {
		source.strings = header.sh_link;
		source.count = (int)(source.entries->d_size /
				     gelf_fsize(source.elf, ELF_T_SYM, 1, EV_CURRENT));
	}
	return source;
}

/* Returns the name, or NULL. The value becomes a link-time address. */
static const char *source_symbol(const struct symbol_source *source, int index, GElf_Sym *out)
{
	if (source->entries)
		return gelf_getsym(source->entries, index, out)
			       ? elf_strptr(source->elf, source->strings, out->st_name)
			       : NULL;
	GElf_Addr address = 0;
	const char *name = dwfl_module_getsym_info(source->opened.module, index, out, &address,
						   NULL, NULL, NULL);
	out->st_value = address - source->opened.bias;
	return name;
}

struct symbol_candidate {
	const char *name, *file;
	uint64_t size;
};

/* Of the symbols at one address the largest wins, and of those the last. */
void xray_map_find_elf_symbols(struct xray_map *map)
{
	struct symbol_source source = source_open(&map->sites.binary);
	struct symbol_candidate *best = xcalloc(map->functions.count + 1, sizeof *best);
	struct map by_address = { 0 };
	uint64_t mask = map->sites.binary.header.e_machine == EM_ARM ? ~UINT64_C(1) : UINT64_MAX;
	for (size_t i = 0; i < map->functions.count; i++)
		map_put(&by_address, map->functions.items[i].address & mask, i + 1);
	const char *file = NULL;
	for (int i = 1; i < source.count; i++) {
		GElf_Sym symbol;
		const char *name = source_symbol(&source, i, &symbol);
		if (!name)
			continue;
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			file = *name ? name : NULL;
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
		    !*name)
			continue;
		struct symbol_candidate *old = &best[map_get(&by_address, symbol.st_value & mask)];
		bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
		if (symbol.st_size >= old->size)
			*old = (struct symbol_candidate){ name, local ? file : NULL,
							  symbol.st_size };
	}
	vec_each (function, &map->functions) {
		const struct symbol_candidate *found =
			&best[map_get(&by_address, function->address & mask)];
		function->symbol = found->name ? xstrdup(found->name) : NULL;
		function->file = found->file ? xstrdup(lbasename(found->file)) : NULL;
	}
	map_free(&by_address);
	free(best);
	debug_module_close(&source.opened);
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
	struct debug_module opened = debug_module_open(&map->sites.binary);
	uint64_t bias = 0;
	Dwarf *dwarf = debug_module_dwarf(&opened, &bias);
	Dwarf_Die unit;
	for (Dwarf_CU *cu = NULL;
	     dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL);)
		search_unit(&unit, &wanted, opened.bias - bias);
	debug_module_close(&opened);
	vec_free(&wanted);
}
