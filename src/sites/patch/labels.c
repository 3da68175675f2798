/* Finds the places in code that only data leads to: the cases of switches, labels whose address is
 * stored, and the static probes that other tracers use.
 *
 * A table's size is not written anywhere. So whatever a region refers to is read as a table, for as
 * long as its entries lead to instructions. */
#include "sites/patch/survey.h"

enum { WORD = sizeof(uint64_t), LABEL_BASE_LIMIT = 4 };

static void mark_label(struct survey *survey, uint64_t address)
{
	marks_add(survey, address, MARK_LABEL | MARK_PINNED);
}

static void mark_stored_at(struct survey *survey, uint64_t place)
{
	struct code word = binary_data(survey->binary, place);
	if (word.size >= WORD)
		mark_label(survey, load_le64(word.bytes));
}

static void read_relocations(struct survey *survey, struct cursor c)
{
	while (cursor_more(&c)) {
		cursor_bytes(&c, WORD);
		uint64_t info = cursor_uint(&c, WORD), addend = cursor_uint(&c, WORD);
		if (ELF64_R_TYPE(info) == survey->ops->relative_relocation)
			mark_label(survey, addend);
	}
}

/* An even word is the address of a pointer, and an odd one is a bitmap of those that follow. */
static void read_packed_relocations(struct survey *survey, struct cursor c)
{
	for (uint64_t next = 0; cursor_more(&c);) {
		uint64_t entry = cursor_uint(&c, WORD), place = entry & 1 ? next : entry;
		next = place + (entry & 1 ? 8 * WORD - 1 : 1) * (uint64_t)WORD;
		for (uint64_t bits = entry & 1 ? entry >> 1 : 1; bits; bits >>= 1, place += WORD)
			if (bits & 1)
				mark_stored_at(survey, place);
	}
}

/* A program with a fixed address has no relocations, so any word may be a pointer. */
static void read_words(struct survey *survey, struct cursor c, uint64_t address)
{
	for (size_t at = (size_t)(-address % WORD); c.data && at + WORD <= c.size; at += WORD)
		mark_label(survey, load_le64(c.data + at));
}

/* Another tracer may put a breakpoint on a SystemTap probe at any time. */
static void read_probe_notes(struct survey *survey, struct cursor c)
{
	while (cursor_more(&c)) {
		uint64_t name_size = cursor_uint(&c, 4), size = cursor_uint(&c, 4);
		cursor_bytes(&c, 4 + align_up(name_size, 4));
		const uint8_t *note = cursor_bytes(&c, align_up(size, 4));
		if (note && size >= WORD)
			marks_add(survey, load_le64(note), MARK_FIXED | MARK_PINNED);
	}
}

void labels_mark_stored(struct survey *survey)
{
	enum { SECTION_PACKED_RELOCATIONS = 19 };
	const struct binary *binary = survey->binary;
	const Elf_Scn *probes = binary_section(binary, ".note.stapsdt");
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_flags & SHF_EXECINSTR ||
		    !(header.sh_flags & SHF_ALLOC || section == probes))
			continue;
		const Elf_Data *data = elf_rawdata(section, NULL);
		struct cursor c = cursor_over(data ? data->d_buf : NULL,
					      data && data->d_buf ? data->d_size : 0);
		if (section == probes)
			read_probe_notes(survey, c);
		else if (header.sh_type == SHT_RELA)
			read_relocations(survey, c);
		else if (header.sh_type == SECTION_PACKED_RELOCATIONS)
			read_packed_relocations(survey, c);
		else if (binary->header.e_type == ET_EXEC)
			read_words(survey, c, header.sh_addr);
	}
}

struct table {
	struct region *region;
	uint64_t address;
	uint64_t base; /* that its entries are offsets from, or 0 if they are addresses */
};

/* Clang sends the cases that cannot happen to the function's end. */
static bool is_in_own_region(const struct survey *survey, const struct region *region,
			     uint64_t target)
{
	return target == region->end ||
	       (region_holds(region, target) && marks_at(survey, target) & MARK_START);
}

static bool is_in_possible_part(struct survey *survey, uint64_t target)
{
	struct region *region = survey_region(survey, target);
	if (!region || (region->name && !region->is_part))
		return false;
	/* The scan has listed what the region refers to already, and the list must stay sorted. */
	size_t sorted = survey->data_starts.count;
	region->is_examined |= !region->is_queued;
	survey_queue(survey, region);
	survey_decode_queued(survey);
	survey->data_starts.count = sorted;
	return marks_at(survey, target) & MARK_START &&
	       !(marks_at(survey, region->start) & MARK_CALLED);
}

/* Returns whether it is a table of the region's own labels. */
static bool follow_table(struct survey *survey, struct table table, address_vec *elsewhere)
{
	struct code data = binary_data(survey->binary, table.address);
	size_t step = table.base ? survey->ops->table_entry_size : WORD;
	size_t next = keys_below(&survey->data_starts, table.address + 1);
	uint64_t next_table =
		next < survey->data_starts.count ? survey->data_starts.items[next] : UINT64_MAX;
	bool is_own = false;
	elsewhere->count = 0;
	for (size_t at = 0; at + step <= data.size; at += step) {
		struct code entry = { data.bytes + at, step, data.address + at };
		uint64_t target = table.base ? survey->ops->table_target(entry, table.base)
					     : load_le64(entry.bytes);
		bool is_past = entry.address >= next_table,
		     is_here = is_in_own_region(survey, table.region, target);
		/* What looks like the next table may not be one, so offsets are read on for as long
		 * as they fit. Addresses are all marked already. */
		if (target - survey->start > survey->size ||
		    (is_past &&
		     (!table.base || !(is_here || marks_at(survey, target) & MARK_START))))
			break;
		marks_add(survey, target, MARK_PINNED);
		is_own |= is_here && target > table.region->start && target < table.region->end;
		if (!is_here && !is_past && is_in_possible_part(survey, target))
			vec_push(elsewhere, target);
	}
	/* Without a label of the region's own, addresses are taken for functions. */
	if (!is_own && table.base != table.address)
		return false;
	vec_each (target, elsewhere)
		survey_add_edge(survey, table.region,
				(struct edge){ .target = *target, .kind = EDGE_INNER });
	return is_own || elsewhere->count;
}

/* Follows the references of one region, which begin at `first`. Returns where the next one's do. */
static size_t follow_region(struct survey *survey, size_t first, address_vec *scratch)
{
	uint32_t index = survey->references.items[first].region;
	struct region *region = &survey->regions.items[index];
	uint64_t bases[LABEL_BASE_LIMIT];
	size_t end = first, base_count = 0;
	struct map seen = { 0 };
	/* A table can hold the differences between labels. */
	for (; end < survey->references.count && survey->references.items[end].region == index;
	     end++) {
		uint64_t address = survey->references.items[end].address;
		if (region_holds(region, address) && base_count < LABEL_BASE_LIMIT &&
		    (!base_count || bases[base_count - 1] != address))
			bases[base_count++] = address;
	}
	for (size_t i = first; i < end && region->is_examined; i++) {
		uint64_t address = survey->references.items[i].address;
		if (region_holds(region, address) || map_get(&seen, address))
			continue;
		map_put(&seen, address, 1);
		region->offset_tables +=
			follow_table(survey, (struct table){ region, address, address }, scratch);
		for (size_t k = 0; k < base_count; k++)
			region->offset_tables += follow_table(
				survey, (struct table){ region, address, bases[k] }, scratch);
		if (survey->binary->header.e_type == ET_EXEC &&
		    follow_table(survey, (struct table){ region, address, 0 }, scratch)) {
			region->address_tables++;
			map_put(&survey->address_tables, address, 1);
		}
	}
	map_free(&seen);
	return end;
}

void labels_follow_tables(struct survey *survey)
{
	address_vec scratch = { 0 };
	vec_sort(&survey->data_starts, compare_addresses);
	for (size_t at = 0; at < survey->references.count;)
		at = follow_region(survey, at, &scratch);
	vec_free(&scratch);
}
