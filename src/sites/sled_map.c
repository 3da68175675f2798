#include "sites/sled_map.h"

/* One section of the map. A relocatable object has one for each function. */
struct map_section {
	uint64_t address;
	size_t size, first_sled;
	const uint8_t *bytes;
};

struct sled_reader {
	struct sled_map *map;
	struct sled_layout layout;
	bool relocatable;
	const uint64_t *addresses;
	size_t section_count;
	struct map_section *parts; /* by section index; empty for the other sections */
	size_t last_part;
};

struct map_relocation {
	uint64_t offset, addend;
	uint32_t symbol;
};

struct elf_symbols {
	Elf_Data *entries, *section_indexes;
};

static bool read_part(struct sled_reader *reader, Elf_Scn *section, struct error *err)
{
	const struct binary *binary = &reader->map->binary;
	size_t index = elf_ndxscn(section), step = sled_entry_size(reader->layout);
	Elf_Data *data = elf_rawdata(section, NULL);
	if (!data || (data->d_size && !data->d_buf) || data->d_size % step)
		return fail(err, ERROR_CORRUPT, "the list of sleds in %s is damaged or missing",
			    binary->path);
	struct map_section part = { reader->addresses[index], data->d_size,
				    reader->map->sleds.count, data->d_buf };
	for (size_t at = 0; at < part.size; at += step)
		vec_push(&reader->map->sleds,
			 sled_parse(reader->layout, part.bytes + at, part.address + at));
	reader->parts[index] = part;
	reader->last_part = index;
	return true;
}

/* Parses the raw bytes, because versions of libelf disagree about MIPS's layout. */
static struct map_relocation parse_relocation(const struct sled_reader *reader,
					      const uint8_t *entry, bool has_addend)
{
	struct sled_layout layout = reader->layout, half = { 4, layout.big_endian, false };
	const uint8_t *info = entry + layout.word_size;
	struct map_relocation relocation = {
		.offset = sled_word(layout, entry),
		.addend = has_addend ? sled_word(layout, info + layout.word_size) : 0,
		.symbol = (uint32_t)(sled_word(layout, info) >> (layout.word_size == 4 ? 8 : 32)),
	};
	if (reader->map->binary.arch && reader->map->binary.arch->symbol_leads_relocation)
		relocation.symbol = (uint32_t)sled_word(half, info);
	return relocation;
}

static uint64_t symbol_address(const struct sled_reader *reader, struct elf_symbols table,
			       uint32_t index, size_t *section)
{
	GElf_Sym symbol;
	GElf_Word extended = 0;
	*section = SHN_UNDEF;
	if (!gelf_getsymshndx(table.entries, table.section_indexes, (int)index, &symbol, &extended))
		return 0;
	if (!reader->relocatable)
		return symbol.st_value;
	*section = symbol.st_shndx == SHN_XINDEX ? extended : symbol.st_shndx;
	return symbol.st_value +
	       (*section < reader->section_count ? reader->addresses[*section] : 0);
}

/* The relocation's type is ignored: absolute or relative, the field points at the symbol plus the
 * addend. A symbol inside the map is the second half of a pair, and gives the field's base. */
static void relocate(const struct sled_reader *reader, size_t part_index, struct elf_symbols table,
		     struct map_relocation relocation, bool has_addend)
{
	const struct map_section *part = &reader->parts[part_index];
	size_t word = reader->layout.word_size, step = sled_entry_size(reader->layout), section;
	uint64_t at = relocation.offset - (reader->relocatable ? 0 : part->address);
	if (at >= part->size || (at % step != 0 && at % step != word))
		return;
	struct sled *sled = &reader->map->sleds.items[part->first_sled + at / step];
	uint64_t *field = at % step ? &sled->function : &sled->address;
	uint64_t target =
		symbol_address(reader, table, relocation.symbol, &section) +
		(has_addend ? relocation.addend : sled_word(reader->layout, part->bytes + at));
	*field = section == part_index ? *field + (part->address + at - target) : target;
	*field &= sled_word_mask(reader->layout);
}

static struct elf_symbols symbol_table_at(Elf *elf, size_t index)
{
	Elf_Scn *section = elf_getscn(elf, index);
	int indexes = elf_scnshndx(section);
	return (struct elf_symbols){
		elf_getdata(section, NULL),
		indexes > 0 ? elf_getdata(elf_getscn(elf, (size_t)indexes), NULL) : NULL,
	};
}

static void apply_relocations(const struct sled_reader *reader)
{
	Elf *elf = reader->map->binary.elf;
	struct elf_symbols table = { 0 };
	size_t table_index = SHN_UNDEF;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_REL && header.sh_type != SHT_RELA) ||
		    !(reader->relocatable || header.sh_flags & SHF_ALLOC))
			continue;
		size_t part = reader->relocatable ? header.sh_info : reader->last_part;
		if (part >= reader->section_count || !reader->parts[part].size)
			continue;
		if (header.sh_link != table_index)
			table = symbol_table_at(elf, table_index = header.sh_link);
		bool has_addend = header.sh_type == SHT_RELA;
		size_t step = (size_t)reader->layout.word_size * (has_addend ? 3 : 2);
		const Elf_Data *data = elf_rawdata(section, NULL);
		const uint8_t *entries = data ? data->d_buf : NULL;
		for (size_t at = 0; entries && at + step <= data->d_size; at += step)
			relocate(reader, part, table,
				 parse_relocation(reader, entries + at, has_addend), has_addend);
	}
}

/* For Hexagon, clang 14 writes relative entries but gives them the version of absolute ones. */
static void repair_versions(const struct sled_reader *reader)
{
	const struct binary *binary = &reader->map->binary;
	const struct map_section *part = &reader->parts[reader->last_part];
	size_t step = sled_entry_size(reader->layout);
	for (size_t at = 0; at < part->size; at += step) {
		struct sled *sled = &reader->map->sleds.items[part->first_sled + at / step];
		struct sled relative = sled_resolve(reader->layout, *sled, part->address + at);
		if (sled->version < SLED_VERSION_RELATIVE &&
		    !binary_code(binary, sled->address).size &&
		    binary_code(binary, relative.address).size)
			*sled = relative;
	}
}

static bool has_absolute_entries(const struct sled_map *map)
{
	vec_each (sled, &map->sleds)
		if (sled->version < SLED_VERSION_RELATIVE)
			return true;
	return false;
}

bool sled_map_read(struct sled_map *map, struct error *err)
{
	const struct binary *binary = &map->binary;
	size_t section_count = binary->section_addresses.count - 1;
	struct sled_reader reader = {
		.map = map,
		.layout = binary->layout,
		.relocatable = binary->header.e_type == ET_REL,
		.addresses = binary->section_addresses.items,
		.section_count = section_count,
		.parts = xcalloc(section_count + 1, sizeof *reader.parts),
	};
	bool intact = true;
	for (Elf_Scn *section = NULL;
	     intact && (section = binary_next_section(binary, section, SLED_MAP_SECTION));)
		intact = read_part(&reader, section, err);
	if (intact && reader.relocatable) {
		apply_relocations(&reader);
	} else if (intact && has_absolute_entries(map)) {
		apply_relocations(&reader);
		repair_versions(&reader);
	}
	free(reader.parts);
	vec_each (sled, &map->sleds)
		if (!map->functions.count || *vec_last(&map->functions) != sled->function)
			vec_push(&map->functions, sled->function);
	return intact;
}

bool sled_map_open(const char *path, struct sled_map *out, struct error *err)
{
	*out = (struct sled_map){ 0 };
	if (!binary_open(path, &out->binary, err))
		return false;
	if (sled_map_read(out, err))
		return true;
	sled_map_close(out);
	return false;
}

void sled_map_close(struct sled_map *map)
{
	vec_free(&map->sleds);
	vec_free(&map->functions);
	binary_close(&map->binary);
}

const char *sleds_how_to_build(const struct binary *binary)
{
	Elf_Scn *section = binary ? binary_section(binary, ".comment") : NULL;
	const Elf_Data *tools = section ? elf_rawdata(section, NULL) : NULL;
	if (tools && tools->d_buf && memmem(tools->d_buf, tools->d_size, "rustc", strlen("rustc")))
		return "trace it as it is with --patch, or build it with RUSTC_BOOTSTRAP=1 "
		       "RUSTFLAGS='-Z instrument-xray=always' "
		       "cargo build";
	return "trace it as it is with --patch, or build it with 'fluoro cc', 'fluoro c++' or "
	       "'clang -fxray-instrument'";
}
