/* Finds the places in code that only data leads to: the cases of switches, labels whose address is
 * stored, and the static probes that other tracers use.
 *
 * A table's size is not written anywhere. So whatever a region refers to is read as a table, for as
 * long as its entries lead to instructions. */
#include "sites/patch/code_map.h"

enum { WORD = sizeof(uint64_t), LABEL_BASE_LIMIT = 4 };

static void mark_label(struct code_map *map, uint64_t address)
{
	marks_add(map, address, MARK_LABEL | MARK_PINNED);
}

static void mark_stored_at(struct code_map *map, uint64_t place)
{
	struct code word = binary_data(map->binary, place);
	if (word.size >= WORD)
		mark_label(map, load_le64(word.bytes));
}

static void read_relocations(struct code_map *map, struct cursor c)
{
	while (cursor_more(&c)) {
		cursor_bytes(&c, WORD);
		uint64_t info = cursor_uint(&c, WORD), addend = cursor_uint(&c, WORD);
		if (ELF64_R_TYPE(info) == map->ops->relative_relocation)
			mark_label(map, addend);
	}
}

/* An even word is the address of a pointer, and an odd one is a bitmap of those that follow. */
static void read_packed_relocations(struct code_map *map, struct cursor c)
{
	for (uint64_t next = 0; cursor_more(&c);) {
		uint64_t entry = cursor_uint(&c, WORD), place = entry & 1 ? next : entry;
		next = place + (entry & 1 ? 8 * WORD - 1 : 1) * (uint64_t)WORD;
		for (uint64_t bits = entry & 1 ? entry >> 1 : 1; bits; bits >>= 1, place += WORD)
			if (bits & 1)
				mark_stored_at(map, place);
	}
}

/* A program with a fixed address has no relocations, so any word may be a pointer. */
static void read_words(struct code_map *map, struct cursor c, uint64_t address)
{
	for (size_t at = (size_t)(-address % WORD); at + WORD <= c.size; at += WORD)
		mark_label(map, load_le64(c.data + at));
}

/* Another tracer may put a breakpoint on a SystemTap probe at any time. */
static void read_probe_notes(struct code_map *map, struct cursor c)
{
	while (cursor_more(&c)) {
		uint64_t name_size = cursor_uint(&c, 4), size = cursor_uint(&c, 4);
		cursor_bytes(&c, 4 + align_up(name_size, 4));
		const uint8_t *note = cursor_bytes(&c, align_up(size, 4));
		if (note && size >= WORD)
			marks_add(map, load_le64(note), MARK_FIXED | MARK_PINNED);
	}
}

void labels_mark_stored(struct code_map *map)
{
	enum { SECTION_PACKED_RELOCATIONS = 19 };
	const struct binary *binary = map->binary;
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
			read_probe_notes(map, c);
		else if (header.sh_type == SHT_RELA)
			read_relocations(map, c);
		else if (header.sh_type == SECTION_PACKED_RELOCATIONS)
			read_packed_relocations(map, c);
		else if (binary->header.e_type == ET_EXEC)
			read_words(map, c, header.sh_addr);
	}
}

struct table {
	struct region *region;
	uint64_t address;
	uint64_t base; /* that its entries are offsets from, or 0 if they are addresses */
};

/* Clang sends the cases that cannot happen to the function's end. */
static bool is_in_own_region(const struct code_map *map, const struct region *region,
			     uint64_t target)
{
	return target == region->end ||
	       (region_holds(region, target) && marks_at(map, target) & MARK_START);
}

static bool is_in_possible_part(struct code_map *map, uint64_t target)
{
	struct region *region = code_map_region(map, target);
	if (!region || (region->name && !region->is_part))
		return false;
	/* The scan has listed what the region refers to already, and the list must stay sorted. */
	size_t sorted = map->data_starts.count;
	region->is_examined |= !region->is_queued;
	code_map_queue(map, region);
	code_map_decode_queued(map);
	map->data_starts.count = sorted;
	return marks_at(map, target) & MARK_START && !(marks_at(map, region->start) & MARK_CALLED);
}

/* Returns whether it is a table of the region's own labels. */
static bool follow_table(struct code_map *map, struct table table, address_vec *elsewhere)
{
	struct code data = binary_data(map->binary, table.address);
	size_t step = table.base ? map->ops->table_entry_size : WORD;
	size_t next = addresses_below(&map->data_starts, table.address + 1);
	uint64_t next_table =
		next < map->data_starts.count ? map->data_starts.items[next] : UINT64_MAX;
	bool is_own = false;
	elsewhere->count = 0;
	for (size_t at = 0; at + step <= data.size; at += step) {
		struct code entry = { data.bytes + at, step, data.address + at };
		uint64_t target = table.base ? map->ops->table_target(entry, table.base)
					     : load_le64(entry.bytes);
		bool is_past = entry.address >= next_table,
		     is_here = is_in_own_region(map, table.region, target);
		/* What looks like the next table may not be one, so offsets are read on for as long
		 * as they fit. Addresses are all marked already. */
		if (target - map->start > map->size ||
		    (is_past && (!table.base || !(is_here || marks_at(map, target) & MARK_START))))
			break;
		marks_add(map, target, MARK_PINNED);
		is_own |= is_here && target > table.region->start && target < table.region->end;
		if (!is_here && !is_past && is_in_possible_part(map, target))
			vec_push(elsewhere, target);
	}
	/* Without a label of the region's own, addresses are taken for functions. */
	if (!is_own && table.base != table.address)
		return false;
	vec_each (target, elsewhere)
		code_map_add_edge(map, table.region,
				  (struct edge){ .target = *target, .kind = EDGE_INNER });
	return is_own || elsewhere->count;
}

/* Follows the references of one region, which begin at `first`. Returns where the next one's do. */
static size_t follow_region(struct code_map *map, size_t first, address_vec *scratch)
{
	uint32_t index = map->references.items[first].region;
	struct region *region = &map->regions.items[index];
	uint64_t bases[LABEL_BASE_LIMIT];
	size_t end = first, base_count = 0;
	struct map seen = { 0 };
	/* A table can hold the differences between labels. */
	for (; end < map->references.count && map->references.items[end].region == index; end++) {
		uint64_t address = map->references.items[end].address;
		if (region_holds(region, address) && base_count < LABEL_BASE_LIMIT &&
		    (!base_count || bases[base_count - 1] != address))
			bases[base_count++] = address;
	}
	for (size_t i = first; i < end && region->is_examined; i++) {
		uint64_t address = map->references.items[i].address;
		if (region_holds(region, address) || map_get(&seen, address))
			continue;
		map_put(&seen, address, 1);
		region->offset_tables +=
			follow_table(map, (struct table){ region, address, address }, scratch);
		for (size_t k = 0; k < base_count; k++)
			region->offset_tables += follow_table(
				map, (struct table){ region, address, bases[k] }, scratch);
		if (map->binary->header.e_type == ET_EXEC &&
		    follow_table(map, (struct table){ region, address, 0 }, scratch)) {
			region->address_tables++;
			map_put(&map->address_tables, address, 1);
		}
	}
	map_free(&seen);
	return end;
}

void labels_follow_tables(struct code_map *map)
{
	address_vec scratch = { 0 };
	vec_sort(&map->data_starts, compare_addresses);
	for (size_t at = 0; at < map->references.count;)
		at = follow_region(map, at, &scratch);
	vec_free(&scratch);
}
