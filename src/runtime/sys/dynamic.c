#include "runtime/sys/dynamic.h"

#include "runtime/sys/sys.h"

#define SYMBOL_OF(info) (sizeof(void *) == 8 ? ELF64_R_SYM((uint64_t)(info)) : ELF32_R_SYM(info))

enum { VERSION_HIDDEN = 0x8000, VERSIONS = DT_NULL /* a place in `values` that is free */ };

static struct dynamic read_section(uintptr_t bias, const ElfW(Dyn) * entry)
{
	struct dynamic dynamic = { .bias = bias, .end = (uintptr_t)entry };
	for (; entry && entry->d_tag; entry++) {
		if ((size_t)entry->d_tag < COUNT_OF(dynamic.values))
			dynamic.values[entry->d_tag] = entry->d_un.d_val;
		else if (entry->d_tag == DT_GNU_HASH)
			dynamic.gnu_hash = entry->d_un.d_val;
		else if (entry->d_tag == DT_VERSYM)
			dynamic.values[VERSIONS] = entry->d_un.d_val;
	}
	return dynamic;
}

struct dynamic dynamic_of(const struct link_map *link)
{
	return read_section(link->l_addr, link->l_ld);
}

struct image dynamic_headers(uintptr_t bias)
{
	if (bias && (!sys_readable(bias, sizeof(ElfW(Ehdr))) ||
		     load_le32((void *)bias) != load_le32(ELFMAG)))
		return (struct image){ 0 };
	return image_in_memory(bias);
}

struct dynamic dynamic_at(uintptr_t bias)
{
	struct image image = dynamic_headers(bias);
	const ElfW(Phdr) *segment = image_segment(&image, PT_DYNAMIC);
	return read_section(bias, segment ? (const ElfW(Dyn) *)(bias + segment->p_vaddr) : NULL);
}

/* On most CPUs the loader has added the bias to these addresses already. */
static void *table(const struct dynamic *dynamic, uintptr_t value)
{
	return (void *)(value && value < dynamic->bias ? value + dynamic->bias : value);
}

static const char *name_of(const struct dynamic *dynamic, size_t index)
{
	const ElfW(Sym) *symbols = table(dynamic, dynamic->values[DT_SYMTAB]);
	return (const char *)table(dynamic, dynamic->values[DT_STRTAB]) + symbols[index].st_name;
}

ElfW(Sym) * dynamic_function(const struct dynamic *dynamic, const char *name)
{
	const struct {
		uint32_t bucket_count, first_symbol, filter_size, filter_shift;
		uintptr_t filter[];
	} *header = table(dynamic, dynamic->gnu_hash);
	if (!header || !header->bucket_count)
		return NULL;
	uint32_t hash = 5381;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	const uint32_t *buckets = (const uint32_t *)(header->filter + header->filter_size);
	const uint16_t *versions = table(dynamic, dynamic->values[VERSIONS]);
	ElfW(Sym) *symbols = table(dynamic, dynamic->values[DT_SYMTAB]);
	for (uint32_t i = buckets[hash % header->bucket_count]; i; i++) {
		/* The lowest bit marks a bucket's last symbol. */
		uint32_t chained = buckets[header->bucket_count + i - header->first_symbol];
		if ((chained ^ hash) <= 1 && symbols[i].st_shndx != SHN_UNDEF &&
		    ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
		    !(versions && versions[i] & VERSION_HIDDEN) &&
		    text_equal(name_of(dynamic, i), name))
			return &symbols[i];
		if (chained & 1)
			break;
	}
	return NULL;
}

bool relocation_walk_next(struct relocation_walk *walk)
{
	const struct dynamic *dynamic = walk->dynamic;
	const char *entries = table(dynamic, dynamic->values[walk->tag]);
	size_t size = dynamic->values[walk->tag == DT_RELA ? DT_RELASZ : DT_PLTRELSZ];
	/* The two kinds of entry begin alike. */
	size_t step = walk->tag == DT_JMPREL && dynamic->values[DT_PLTREL] == DT_REL
			      ? sizeof(ElfW(Rel))
			      : sizeof(ElfW(Rela));
	while (walk->next < size / step) {
		const ElfW(Rel) *entry = (const void *)(entries + walk->next++ * step);
		if (!SYMBOL_OF(entry->r_info))
			continue;
		walk->slot = (void **)(dynamic->bias + entry->r_offset);
		walk->name = name_of(dynamic, SYMBOL_OF(entry->r_info));
		return true;
	}
	return false;
}

uintptr_t dynamic_find_function(const char *name)
{
	for (const struct link_map *link = _r_debug.r_map; link; link = link->l_next) {
		struct dynamic dynamic = dynamic_of(link);
		const ElfW(Sym) *symbol = dynamic_function(&dynamic, name);
		if (symbol)
			return link->l_addr + symbol->st_value;
	}
	return 0;
}

bool dynamic_has_library(const char *name)
{
	for (const struct link_map *link = _r_debug.r_map; link; link = link->l_next)
		if (link->l_name && text_find(link->l_name, name))
			return true;
	return false;
}
