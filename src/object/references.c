#include "object/references.h"

/* In a virtual table, the slots come after an offset and a pointer to the type's description. */
enum { WORD = 8, TABLE_PREFIX = 2 * WORD };

/* NULL unless a function starts at `address`. */
static struct function_references *entry_for(struct references *references, uint64_t address)
{
	if (!binary_code(references->binary, address).size)
		return NULL;
	struct function_references *entry = map_get_pointer(&references->by_function, address);
	size_t count;
	if (!entry && symbols_at(references->symbols, address, &count)) {
		entry = xcalloc(1, sizeof *entry);
		map_put(&references->by_function, address, (uintptr_t)entry);
	}
	return entry;
}

static void found_in_code(void *context, enum reference_kind kind, uint64_t from, uint64_t to)
{
	struct references *references = context;
	if (kind == REFERENCE_INDIRECT_JUMP)
		to = symbols_function_around(references->symbols, from);
	struct function_references *entry = entry_for(references, to);
	if (!entry)
		return;
	uint64_t source =
		kind == REFERENCE_JUMP ? symbols_function_around(references->symbols, from) : 0;
	if (kind == REFERENCE_INDIRECT_JUMP)
		entry->jumps_indirectly = true;
	else if (!source) /* code without a name could be anything */
		entry->address_escapes = true;
	else if (source != to && (!entry->jumps.count || *vec_last(&entry->jumps) != source))
		vec_push(&entry->jumps, source);
}

static void found_in_data(struct references *references, uint64_t place, uint64_t value)
{
	struct function_references *entry = entry_for(references, value);
	if (!entry)
		return;
	map_put(&references->pointers, place, value);
	if (symbols_table_around(references->symbols, place))
		vec_push(&entry->slots, place);
	else
		entry->address_escapes = true;
}

/* The table of exported symbols is loaded data too, so an exported function counts as escaped. */
static void read_data(struct references *references, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_rawdata(section, NULL);
	const uint8_t *bytes = data ? data->d_buf : NULL;
	size_t stride = header->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : 1;
	for (size_t at = 0; bytes && at + MAX(stride, WORD) <= data->d_size; at += stride) {
		if (header->sh_type == SHT_RELA)
			found_in_data(references, load_le64(bytes + at),
				      load_le64(bytes + at + offsetof(Elf64_Rela, r_addend)));
		else
			found_in_data(references, header->sh_addr + at, load_le64(bytes + at));
	}
}

void references_read(const struct binary *binary, const struct symbols *symbols,
		     struct references *out)
{
	*out = (struct references){ binary, symbols, .known = binary->arch->scan };
	if (!out->known)
		return;
	vec_each (code, &binary->code)
		binary->arch->scan(*code, binary->header.e_type == ET_EXEC, found_in_code, out);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		if (gelf_getshdr(section, &header) &&
		    (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
		    section != binary_section(binary, SLED_MAP_SECTION) &&
		    section != binary_section(binary, ".eh_frame") &&
		    section != binary_section(binary, "xray_fn_idx"))
			read_data(out, section, &header);
	}
}

const struct function_references *references_to(const struct references *references,
						uint64_t function)
{
	static const struct function_references none, anything = { .address_escapes = true };
	const struct function_references *entry =
		map_get_pointer(&references->by_function, function);
	return entry ? entry : references->known ? &none : &anything;
}

bool references_reach(const struct references *references, uint64_t function, int64_t slot)
{
	const struct function_references *entry = references_to(references, function);
	vec_each (place, &entry->slots) {
		/* If this place is that slot, slot 0 is at `first`, and no function precedes it. */
		uint64_t first = *place - (uint64_t)slot;
		if (slot < 0 ||
		    (first >= symbols_table_around(references->symbols, *place) + TABLE_PREFIX &&
		     first <= *place && !map_get(&references->pointers, first - WORD)))
			return true;
	}
	return entry->address_escapes;
}

void references_free(struct references *references)
{
	map_each (each, &references->by_function) {
		struct function_references *entry = map_entry_pointer(each);
		vec_free(&entry->jumps);
		vec_free(&entry->slots);
		free(entry);
	}
	map_free(&references->by_function);
	map_free(&references->pointers);
}
