#include "runtime/patch/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/prctl.h>

#include "runtime/sys/image.h"
#include "runtime/sys/sys.h"

#define SYMBOL_OF(info) (sizeof(void *) == 8 ? ELF64_R_SYM((uint64_t)(info)) : ELF32_R_SYM(info))

/* The tables of an object's dynamic section that matter here. */
struct tables {
	uintptr_t bias;
	uintptr_t values[DT_JMPREL + 1];
};

/* On most CPUs the loader has added the bias to these addresses already. */
static uintptr_t address_of(const struct tables *tables, int tag)
{
	uintptr_t value = tables->values[tag];
	return value < tables->bias ? value + tables->bias : value;
}

static void overwrite(void **slot, void *value)
{
	/* This call stores a word in the slot, and so fails if the page is read-only. */
	bool read_only = sys(SYS_prctl, PR_GET_PDEATHSIG, slot) == -EFAULT;
	if (read_only && sys_protect((uintptr_t)slot, sizeof *slot, PROT_READ | PROT_WRITE))
		return;
	*slot = value;
	if (read_only)
		sys_protect((uintptr_t)slot, sizeof *slot, PROT_READ);
}

static void redirect_table(const struct tables *tables, int tag, int size_tag,
			   const struct import_hook *hooks, size_t count)
{
	const ElfW(Sym) *symbols = (const ElfW(Sym) *)address_of(tables, DT_SYMTAB);
	const char *names = (const char *)address_of(tables, DT_STRTAB);
	const ElfW(Rela) *entry = (const ElfW(Rela) *)address_of(tables, tag);
	for (size_t left = tables->values[size_tag] / sizeof *entry; left; left--, entry++) {
		const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(entry->r_info)];
		void **slot = (void **)(tables->bias + entry->r_offset);
		if (!symbol->st_name || symbol->st_shndx != SHN_UNDEF ||
		    ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
			continue;
		for (const struct import_hook *hook = hooks; hook < hooks + count; hook++) {
			if (!text_equal(names + symbol->st_name, hook->name))
				continue;
			/* If a non-PIE program takes a function's address, its PLT stub gets the
			 * function's name. That stub jumps through this very slot, so look past it
			 * for the real function. */
			if (!*hook->real)
				*hook->real = dlsym(symbol->st_value ? RTLD_NEXT : RTLD_DEFAULT,
						    hook->name);
			if (*hook->real && (tag == DT_JMPREL || *slot == *hook->real))
				overwrite(slot, hook->hook);
		}
	}
}

static struct tables read_tables(uintptr_t bias, const ElfW(Dyn) * entry)
{
	struct tables tables = { .bias = bias };
	for (; entry && entry->d_tag; entry++)
		if ((size_t)entry->d_tag < COUNT_OF(tables.values))
			tables.values[entry->d_tag] = entry->d_un.d_val;
	return tables;
}

void imports_redirect(const struct import_hook *hooks, size_t count)
{
	for (const struct link_map *link = _r_debug.r_map; link; link = link->l_next) {
		struct tables tables = read_tables(link->l_addr, link->l_ld);
		if (tables.values[DT_PLTREL] == DT_RELA)
			redirect_table(&tables, DT_JMPREL, DT_PLTRELSZ, hooks, count);
		redirect_table(&tables, DT_RELA, DT_RELASZ, hooks, count);
	}
}

bool imports_has_library(const char *name)
{
	for (const struct link_map *link = _r_debug.r_map; link; link = link->l_next)
		if (link->l_name && text_find(link->l_name, name))
			return true;
	return false;
}

/* Reads the object's own headers, because another thread may be changing the loader's list. */
static const ElfW(Dyn) * dynamic_section(uintptr_t bias)
{
	if (bias && (!sys_readable(bias, sizeof(ElfW(Ehdr))) ||
		     load_le32((void *)bias) != load_le32(ELFMAG)))
		return NULL;
	struct image image = image_in_memory(bias);
	const ElfW(Phdr) *dynamic = image_segment(&image, PT_DYNAMIC);
	return dynamic ? (const ElfW(Dyn) *)(bias + dynamic->p_vaddr) : NULL;
}

const char *imports_name_of_slot(uintptr_t bias, const void *slot)
{
	struct tables tables = read_tables(bias, dynamic_section(bias));
	const ElfW(Sym) *symbols = (const ElfW(Sym) *)address_of(&tables, DT_SYMTAB);
	const ElfW(Rela) *entry = (const ElfW(Rela) *)address_of(&tables, DT_JMPREL);
	for (size_t left = tables.values[DT_PLTRELSZ] / sizeof *entry; left; left--, entry++)
		if (bias + entry->r_offset == (uintptr_t)slot)
			return (const char *)address_of(&tables, DT_STRTAB) +
			       symbols[SYMBOL_OF(entry->r_info)].st_name;
	return NULL;
}
