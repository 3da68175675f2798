#include <xxhash.h>

#include "format/names.h"
#include "object/demangle.h"
#include "object/symbols_private.h"

#define AMBIGUOUS UINT64_MAX

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return a->address != b->address ? COMPARE(a->address, b->address)
					: strcmp(a->name, b->name);
}

static struct symbols *read_symbols(struct debug_module libdw)
{
	struct symbols *symbols = xcalloc(1, sizeof *symbols);
	symbols->libdw = libdw;
	int count = dwfl_module_getsymtab(symbols->libdw.module);
	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		const char *name = dwfl_module_getsym_info(symbols->libdw.module, i, &symbol,
							   &address, &section, NULL, NULL);
		if (!name || !*name || section == SHN_UNDEF)
			continue;
		struct symbol found = { address - symbols->libdw.bias, symbol.st_size, name,
					GELF_ST_BIND(symbol.st_info) == STB_LOCAL };
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			vec_push(&symbols->functions, found);
		else if (!strncmp(name, "_ZTV", strlen("_ZTV")))
			vec_push(&symbols->tables, found);
	}
	vec_sort(&symbols->functions, compare_symbols);
	vec_sort(&symbols->tables, compare_symbols);
	return symbols;
}

struct symbols *symbols_open(const struct binary *binary)
{
	return read_symbols(debug_module_open(binary));
}

struct symbols *symbols_fetch(const struct binary *binary)
{
	struct debug_module libdw = debug_module_open(binary);
	debug_module_fetch_symbols(&libdw);
	return read_symbols(libdw);
}

void symbols_close(struct symbols *symbols)
{
	vec_free(&symbols->functions);
	vec_free(&symbols->tables);
	map_free(&symbols->by_name);
	debug_info_free(&symbols->debug);
	debug_module_close(&symbols->libdw);
	free(symbols);
}

static size_t count_below(const symbol_vec *sorted, uint64_t address)
{
	size_t low = 0, high = sorted->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (sorted->items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct symbol *symbols_functions(const struct symbols *symbols, size_t *count)
{
	*count = symbols->functions.count;
	return symbols->functions.items;
}

const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address, size_t *count)
{
	const symbol_vec *all = &symbols->functions;
	size_t first = count_below(all, address), end = first;
	while (end < all->count && all->items[end].address == address)
		end++;
	*count = end - first;
	return *count ? all->items + first : NULL;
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

static uint64_t symbol_around(const symbol_vec *sorted, uint64_t address)
{
	size_t after = count_below(sorted, address + 1);
	const struct symbol *last = after ? &sorted->items[after - 1] : NULL;
	return last && address - last->address < last->size ? last->address : 0;
}

uint64_t symbols_function_around(const struct symbols *symbols, uint64_t address)
{
	return symbol_around(&symbols->functions, address);
}

uint64_t symbols_table_around(const struct symbols *symbols, uint64_t address)
{
	return symbol_around(&symbols->tables, address);
}

/* Ignores what follows a dot: it marks a part or a copy, which DWARF calls by the plain name. */
static uint64_t look_up(struct symbols *symbols, const char *name)
{
	if (!symbols->by_name.count) {
		vec_each (symbol, &symbols->functions) {
			uint64_t key = XXH3_64bits(symbol->name, strcspn(symbol->name, "."));
			uint64_t earlier = map_get(&symbols->by_name, key);
			if (symbol->address && !strstr(symbol->name, ".cold"))
				map_put(&symbols->by_name, key,
					earlier && earlier != symbol->address ? AMBIGUOUS
									      : symbol->address);
		}
	}
	return map_get(&symbols->by_name, XXH3_64bits(name, strcspn(name, ".")));
}

uint64_t symbols_address_of(struct symbols *symbols, const char *name)
{
	uint64_t address = look_up(symbols, name);
	return address == AMBIGUOUS ? 0 : address;
}

bool symbols_has_name(struct symbols *symbols, const char *name)
{
	return look_up(symbols, name);
}
