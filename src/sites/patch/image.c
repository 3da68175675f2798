/* A stub's unwind rules do not repeat its function's. They describe a signal frame of no size,
 * whose return address is the instruction that the stub stands for, and the unwinder goes on from
 * there with the function's own rules. */
#include "sites/patch/image.h"

#include <dwarf.h>
#include <xxhash.h>

enum { WORD = sizeof(uint64_t), OFFSET_ENCODING = DW_EH_PE_pcrel | DW_EH_PE_sdata4 };

#define PUT(bytes, ...)                                                                            \
	bytes_append(bytes, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static uint32_t here(const struct stubs *stubs)
{
	return (uint32_t)stubs->image.count;
}

static uint32_t align(struct stubs *stubs)
{
	vec_extend(&stubs->image, (size_t)align_up(here(stubs), WORD));
	return here(stubs);
}

static void put_number(struct stubs *stubs, uint64_t value, size_t size)
{
	uint8_t bytes[WORD];
	store_le64(bytes, value);
	bytes_append(&stubs->image, bytes, size);
}

static struct plan_table put_table(struct stubs *stubs, const void *items, size_t count,
				   size_t size)
{
	struct plan_table table = { align(stubs), (uint32_t)count };
	bytes_append(&stubs->image, items, count * size);
	return table;
}

#define put_vec(stubs, vec) put_table(stubs, (vec)->items, (vec)->count, vec_item_size(vec))

static struct plan_table put_sled_map(struct stubs *stubs)
{
	struct plan_table table = { align(stubs), (uint32_t)stubs->sleds.count };
	vec_each (sled, &stubs->sleds) {
		put_number(stubs, (uint64_t)sled->offset - here(stubs), WORD);
		put_number(stubs,
			   (uint64_t)stubs->functions.items[sled->function].stub - here(stubs),
			   WORD);
		put_number(stubs, sled->kind | SLED_VERSION_RELATIVE << 16, WORD);
		put_number(stubs, 0, WORD);
	}
	return table;
}

static void put_import_names(struct stubs *stubs)
{
	struct plan_function *function =
		stubs->functions.items + stubs->functions.count - stubs->import_names.count;
	vec_each (name, &stubs->import_names) {
		function++->import_name = here(stubs);
		bytes_append(&stubs->image, *name, strlen(*name) + 1);
	}
}

static void end_record(struct stubs *stubs, uint32_t start)
{
	align(stubs);
	store_le32(stubs->image.items + start, here(stubs) - start - 4);
}

/* With no rules, it is for the signal frames of stubs. */
static uint32_t put_common_entry(struct stubs *stubs, const struct unwind_rules *rules,
				 uint8_t return_column)
{
	enum { MINUS_EIGHT = 0x78 };
	const struct rewrite_ops *ops = stubs->ops;
	const char *features = rules ? "zR" : "zRS";
	uint32_t start = here(stubs);
	put_number(stubs, 0, WORD);
	PUT(&stubs->image, 1);
	bytes_append(&stubs->image, features, strlen(features) + 1);
	PUT(&stubs->image, 1, MINUS_EIGHT, return_column, 1, OFFSET_ENCODING);
	if (rules)
		bytes_append(&stubs->image, rules->bytes, rules->size);
	else
		PUT(&stubs->image, DW_CFA_def_cfa, ops->dwarf_sp, 0);
	end_record(stubs, start);
	return start;
}

static void put_row(struct stubs *stubs, struct stub_row row, struct stub_row last)
{
	uint32_t advance = row.offset - last.offset;
	if (advance < DW_CFA_advance_loc) {
		PUT(&stubs->image, (uint8_t)(DW_CFA_advance_loc | advance));
	} else {
		PUT(&stubs->image, DW_CFA_advance_loc4);
		put_number(stubs, advance, 4);
	}
	if (row.pushed != last.pushed)
		PUT(&stubs->image, DW_CFA_def_cfa_offset, (uint8_t)row.pushed);
	if (row.original != last.original) {
		PUT(&stubs->image, DW_CFA_val_expression, stubs->ops->dwarf_pc, 1 + WORD,
		    DW_OP_const8u);
		vec_push(&stubs->fixups, (struct plan_fixup){ here(stubs), FIXUP_OBJECT_ADDRESS });
		put_number(stubs, row.original, WORD);
	}
}

/* The table's `count` is of the pairs that have been filled. */
static struct plan_table put_index(struct stubs *stubs, size_t count)
{
	struct plan_table index = { align(stubs), 0 };
	PUT(&stubs->image, 1, OFFSET_ENCODING, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4);
	put_number(stubs, 0, 4);
	put_number(stubs, count, 4);
	vec_extend(&stubs->image, here(stubs) + count * UNWIND_INDEX_PAIR_SIZE);
	return index;
}

/* `code` counts from the image's start. Returns where the entry begins, for end_record. */
static uint32_t begin_entry(struct stubs *stubs, struct plan_table *index, uint32_t common,
			    struct plan_table code, bool is_in_object)
{
	uint32_t start = here(stubs), pair = index->offset + UNWIND_INDEX_HEAD_SIZE +
					     index->count++ * UNWIND_INDEX_PAIR_SIZE;
	store_le32(stubs->image.items + pair, code.offset - index->offset);
	store_le32(stubs->image.items + pair + 4, start - index->offset);
	put_number(stubs, 0, 4);
	put_number(stubs, here(stubs) - common, 4);
	if (is_in_object) {
		vec_push(&stubs->fixups, (struct plan_fixup){ pair, FIXUP_OBJECT_OFFSET });
		vec_push(&stubs->fixups, (struct plan_fixup){ here(stubs), FIXUP_OBJECT_OFFSET });
	}
	put_number(stubs, code.offset - here(stubs), 4);
	put_number(stubs, code.count, 4);
	PUT(&stubs->image, 0);
	return start;
}

static int compare_relays(const void *left, const void *right)
{
	return COMPARE(((const struct site *)left)->relay, ((const struct site *)right)->relay);
}

/* Returns where .eh_frame begins. */
static uint32_t put_unwind_tables(struct stubs *stubs, struct plan_table *index,
				  struct plan_table *relay_index)
{
	site_vec hops = { 0 };
	vec_each (site, &stubs->sites)
		if (site->relay)
			vec_push(&hops, *site);
	vec_sort(&hops, compare_relays);
	*relay_index = put_index(stubs, hops.count);
	*index = put_index(stubs, stubs->blocks.count + 1);
	const struct rewrite_ops *ops = stubs->ops;
	uint32_t entries = align(stubs), of_stubs = put_common_entry(stubs, NULL, ops->dwarf_pc);
	uint32_t of_entries = put_common_entry(stubs, &ops->entry_rules, ops->dwarf_return);
	uint32_t of_island = put_common_entry(stubs, &ops->island_rules, ops->dwarf_pc);
	store_le32(stubs->image.items + index->offset + 4, entries - index->offset - 4);
	store_le32(stubs->image.items + relay_index->offset + 4, entries - relay_index->offset - 4);
	struct plan_table island = { PLAN_ISLAND_OFFSET, PLAN_STUBS_OFFSET - PLAN_ISLAND_OFFSET };
	end_record(stubs, begin_entry(stubs, index, of_island, island, false));
	vec_each (block, &stubs->blocks) {
		struct stub_row last = { .offset = block->start };
		uint32_t start = begin_entry(
			stubs, index, block->rows.count ? of_stubs : of_entries,
			(struct plan_table){ block->start, block->end - block->start }, false);
		slice_each(row, &stubs->rows, block->rows)
		{
			put_row(stubs, *row, last);
			last = *row;
		}
		end_record(stubs, start);
	}
	vec_each (site, &hops) {
		struct plan_table relay = { (uint32_t)(site->relay - stubs->origin), 1 };
		uint32_t start = begin_entry(stubs, relay_index, of_stubs, relay, true);
		put_row(stubs, (struct stub_row){ .original = site->start },
			(struct stub_row){ 0 });
		end_record(stubs, start);
	}
	put_number(stubs, 0, 4);
	vec_free(&hops);
	return entries;
}

enum { TEXT = 1, EH_FRAME, SYMTAB, STRTAB, SECTION_COUNT };

/* Debuggers take the image for a file that is loaded where its sections say. */
static uint32_t put_sections(struct stubs *stubs, struct plan_table code, struct plan_table frames)
{
	static const char names[] = "\0.text\0.eh_frame\0.symtab\0.strtab\0fluoro_stubs";
	enum {
		TEXT_NAME = 1,
		EH_FRAME_NAME = 7,
		SYMTAB_NAME = 17,
		STRTAB_NAME = 25,
		SYMBOL_NAME = 33
	};
	const Elf64_Sym symbols[] = { { 0 },
				      { SYMBOL_NAME, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, TEXT,
					code.offset, code.count } };
	uint32_t strings = put_table(stubs, names, 1, sizeof names).offset;
	uint32_t table = put_table(stubs, symbols, 1, sizeof symbols).offset;
	const Elf64_Shdr sections[SECTION_COUNT] = {
		[TEXT] = { TEXT_NAME, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, code.offset,
			   code.offset, code.count, 0, 0, 1, 0 },
		[EH_FRAME] = { EH_FRAME_NAME, SHT_PROGBITS, SHF_ALLOC, frames.offset, frames.offset,
			       frames.count, 0, 0, WORD, 0 },
		[SYMTAB] = { SYMTAB_NAME, SHT_SYMTAB, 0, 0, table, sizeof symbols, STRTAB, 1, WORD,
			     sizeof *symbols },
		[STRTAB] = { STRTAB_NAME, SHT_STRTAB, 0, 0, strings, sizeof names, 0, 0, 1, 0 },
	};
	uint32_t headers = put_table(stubs, sections, 1, sizeof sections).offset;
	const size_t addresses[] = {
		table + sizeof *symbols + offsetof(Elf64_Sym, st_value),
		headers + TEXT * sizeof *sections + offsetof(Elf64_Shdr, sh_addr),
		headers + EH_FRAME * sizeof *sections + offsetof(Elf64_Shdr, sh_addr),
	};
	for (size_t i = 0; i < COUNT_OF(addresses); i++)
		vec_push(&stubs->fixups,
			 (struct plan_fixup){ (uint32_t)addresses[i], FIXUP_IMAGE_ADDRESS });
	return headers;
}

static void put_headers(struct stubs *stubs, uint32_t sections, struct plan_table index)
{
	const Elf64_Phdr segments[] = {
		{ PT_LOAD, PF_R | PF_X, 0, 0, 0, here(stubs), here(stubs), PLAN_STUBS_OFFSET },
		{ PT_GNU_EH_FRAME, PF_R, index.offset, index.offset, index.offset, index.count,
		  index.count, 4 },
	};
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = stubs->ops->arch->elf_machine,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof header,
		.e_shoff = sections,
		.e_ehsize = sizeof header,
		.e_phentsize = sizeof *segments,
		.e_phnum = COUNT_OF(segments),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTION_COUNT,
		.e_shstrndx = STRTAB,
	};
	memcpy(header.e_ident + EI_PAD, PLAN_MARK, sizeof PLAN_MARK);
	memcpy(mempcpy(stubs->image.items, &header, sizeof header), segments, sizeof segments);
}

void image_finish(struct stubs *stubs, uint64_t object_start, uint64_t object_size)
{
	struct plan plan = { .origin = stubs->origin,
			     .object_start = object_start,
			     .object_size = object_size,
			     .code = { PLAN_STUBS_OFFSET, here(stubs) - PLAN_STUBS_OFFSET },
			     .lasting_count = (uint32_t)stubs->lasting.count,
			     .atomic_block = stubs->ops->atomic_block,
			     .imitates_calls = stubs->imitates_calls };
	plan.sleds = put_sled_map(stubs);
	put_import_names(stubs);
	vec_each (function, &stubs->functions)
		function->first_detour += plan.lasting_count;
	plan.functions = put_vec(stubs, &stubs->functions);
	plan.detours = put_vec(stubs, &stubs->lasting);
	plan.detours.count += put_vec(stubs, &stubs->own).count;
	struct plan_table index;
	uint32_t entries = put_unwind_tables(stubs, &index, &plan.relay_index);
	struct plan_table text = { PLAN_ISLAND_OFFSET,
				   plan.code.offset + plan.code.count - PLAN_ISLAND_OFFSET };
	uint32_t sections =
		put_sections(stubs, text, (struct plan_table){ entries, here(stubs) - entries });
	put_headers(stubs, sections, (struct plan_table){ index.offset, entries - index.offset });
	plan.image_size = here(stubs);
	plan.fixups = put_vec(stubs, &stubs->fixups);
	plan.identity = XXH3_64bits(stubs->image.items, stubs->image.count);
	memcpy(stubs->image.items + PLAN_HEADER_OFFSET, &plan, sizeof plan);
}
