#include "sites/patch/imports.h"

#include <fnmatch.h>

enum { FOLLOWED_INSTRUCTIONS_LIMIT = 2000 };

/* The program's author did not call these. Most also have a calling convention of their own, or
 * take their return address for the place that they are to describe. */
static bool is_plumbing(const char *name)
{
	static const char *const patterns[] = {
		"__libc_start_main", "__cxa_finalize", "__gmon_start__",     "_ITM_*",
		"?(_)mcount",        "__fentry__",     "__cyg_profile_*",    "*__tls_get_addr",
		"_Unwind_*",         "__sanitizer_*",  "__@(a|t|m|ub)san_*", "__xray_*",
		"fluoro_*",
	};
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (!fnmatch(patterns[i], name, FNM_EXTMATCH))
			return true;
	return false;
}

static void list_section(const struct survey *survey, Elf_Scn *section, const GElf_Shdr *header,
			 struct import_set *out)
{
	Elf *elf = survey->binary->elf;
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr table_header;
	GElf_Rela relocation;
	GElf_Sym symbol;
	if (!gelf_getshdr(table, &table_header))
		return;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		if ((type != survey->ops->slot_relocations[0] &&
		     type != survey->ops->slot_relocations[1]) ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) ||
		    symbol.st_shndx != SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
			continue;
		const char *name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
		if (!name || !*name || is_plumbing(name))
			continue;
		vec_push(&out->all, (struct import){ .name = name, .slot = relocation.r_offset });
		out->bypasses_plt |= type == survey->ops->slot_relocations[1];
	}
}

void imports_list(const struct survey *survey, struct import_set *out)
{
	*out = (struct import_set){ 0 };
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(survey->binary->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			list_section(survey, section, &header, out);
}

void imports_watch(struct import_set *set, struct survey *survey)
{
	vec_each (import, &set->all)
		if (import->is_wanted)
			map_put(&set->by_slot, import->slot,
				(uint64_t)(import - set->all.items) + 1);
	set->bypasses_plt &= set->by_slot.count != 0;
	survey->slots = &set->by_slot;
}

static void add_use(struct import_set *set, const struct instruction *instruction)
{
	uint32_t number = (uint32_t)map_get(&set->by_slot, instruction->operand);
	if (!number || !(instruction->traits & USES_MEMORY) || instruction->traits & IS_IMMOVABLE)
		return;
	set->all.items[number - 1].is_used = true;
	vec_push(&set->uses, (struct import_use){ instruction->address, number - 1 });
}

/* Follows one path from `at`, and adds the paths that branch off to `pending`. */
static bool path_only_calls(const struct survey *survey, struct code load, uint64_t at,
			    struct map *seen, address_vec *pending)
{
	struct instruction instruction;
	const struct region *region = survey_region(survey, at);
	/* It may be an argument of a tail call. */
	if (!region || (at == region->start && !region->is_part))
		return false;
	for (; at < region->end && !map_get(seen, at); at += instruction.size) {
		map_put(seen, at, 1);
		if (seen->count > FOLLOWED_INSTRUCTIONS_LIMIT ||
		    !survey_instruction(survey, at, &instruction))
			return false;
		enum value_use use =
			survey->ops->use_of_load(load, binary_code(survey->binary, at));
		if (use != VALUE_KEPT || instruction.flow == FLOW_STOP)
			return use != VALUE_ESCAPES;
		if (instruction.flow != FLOW_BRANCH && instruction.flow != FLOW_JUMP)
			continue;
		if (instruction.traits & IS_INDIRECT)
			return false;
		vec_push(pending, instruction.operand);
		if (instruction.flow == FLOW_JUMP)
			break;
	}
	return true;
}

/* Compilers load a function's address once, ahead of several calls. */
static bool is_only_called(const struct survey *survey, const struct instruction *load)
{
	struct map seen = { 0 };
	address_vec pending = { 0 };
	bool only_called = true;
	vec_push(&pending, load->address + load->size);
	while (only_called && pending.count)
		only_called = path_only_calls(survey, binary_code(survey->binary, load->address),
					      pending.items[--pending.count], &seen, &pending);
	map_free(&seen);
	vec_free(&pending);
	return only_called;
}

void imports_find_uses(struct import_set *set, const struct survey *survey)
{
	struct instruction jump;
	vec_each (section, &survey->binary->code) {
		if (!binary_is_linkage(survey->binary, section->address))
			continue;
		for (uint64_t at = section->address;
		     at - section->address < section->size && survey_instruction(survey, at, &jump);
		     at += jump.size)
			if (jump.flow == FLOW_JUMP)
				add_use(set, &jump);
	}
	size_t in_plt = set->uses.count;
	vec_each (use, &survey->slot_uses) {
		const struct region *region = survey_region(survey, use->address);
		if (!region->fault && use->size <= DETOUR_SIZE_LIMIT &&
		    (use->traits & IS_INDIRECT || is_only_called(survey, use)))
			add_use(set, use);
	}
	set->may_miss_uses = set->uses.count > in_plt && survey->ops->find_page_uses;
}

void imports_free(struct import_set *set)
{
	vec_free(&set->all);
	vec_free(&set->uses);
	map_free(&set->by_slot);
}
