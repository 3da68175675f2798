#include "sites/patch/unwind_entries.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"

#define NO_REGISTER UINT64_MAX

/* What the entries that share a CIE have in common. */
struct common_entry {
	struct unwind_entry entry;
	uint8_t address_encoding, handlers_encoding;
	bool has_extras;
};

static int64_t read_signed(struct cursor *c)
{
	size_t start = c->pos;
	uint64_t value = cursor_varint(c);
	size_t bits = 7 * (c->pos - start);
	return bits && bits < 64 && value >> (bits - 1) ? (int64_t)(value | UINT64_MAX << bits)
							: (int64_t)value;
}

static uint64_t read_number(struct cursor *c, uint8_t encoding)
{
	switch (encoding & 0xf) {
	case DW_EH_PE_uleb128:
		return cursor_varint(c);
	case DW_EH_PE_sleb128:
		return (uint64_t)read_signed(c);
	case DW_EH_PE_udata2:
		return cursor_uint(c, 2);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_uint(c, 2);
	case DW_EH_PE_udata4:
		return cursor_uint(c, 4);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_uint(c, 4);
	default:
		return cursor_uint(c, 8);
	}
}

/* `base` is the address of the cursor's first byte. */
static uint64_t read_pointer(struct cursor *c, uint8_t encoding, uint64_t base)
{
	if (encoding == DW_EH_PE_omit)
		return 0;
	uint64_t place = base + c->pos, value = read_number(c, encoding);
	c->overrun |= (encoding & 0x70) > DW_EH_PE_pcrel;
	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? value + place : value;
}

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end)
{
	return cursor_over(start, start < end ? (size_t)(end - start) : 0);
}

static struct common_entry read_common(const Dwarf_CIE *cie)
{
	struct common_entry common = {
		.entry = { .common_rules = cursor_between(cie->initial_instructions,
							  cie->initial_instructions_end),
			   .code_factor = cie->code_alignment_factor,
			   .data_factor = cie->data_alignment_factor },
		.handlers_encoding = DW_EH_PE_omit,
		.has_extras = *cie->augmentation == 'z',
	};
	struct cursor extras = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			common.address_encoding = (uint8_t)cursor_uint(&extras, 1);
		else if (*letter == 'L')
			common.handlers_encoding = (uint8_t)cursor_uint(&extras, 1);
		else if (*letter == 'P')
			read_number(&extras, (uint8_t)cursor_uint(&extras, 1));
		common.entry.is_signal_frame |= *letter == 'S';
	}
	return common;
}

static bool read_entry(struct cursor c, uint64_t base, const struct common_entry *common,
		       struct unwind_entry *out)
{
	*out = common->entry;
	out->start = read_pointer(&c, common->address_encoding, base);
	out->end = out->start + read_number(&c, common->address_encoding);
	if (common->has_extras) {
		uint64_t size = cursor_varint(&c);
		struct cursor extras = c;
		out->handlers = read_pointer(&extras, common->handlers_encoding, base);
		cursor_bytes(&c, size);
	}
	out->rules = c;
	return !c.overrun && out->start < out->end;
}

unwind_entry_vec unwind_entries_read(const struct binary *binary)
{
	unwind_entry_vec entries = { 0 };
	Elf_Scn *section = binary_section(binary, ".eh_frame");
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	if (!data || !data->d_buf)
		return entries;
	uint64_t address = binary->section_addresses.items[elf_ndxscn(section)];
	VEC(struct common_entry) commons = { 0 };
	struct map common_at = { 0 };
	Dwarf_CFI_Entry found;
	for (Dwarf_Off at = 0, next = 0;
	     !dwarf_next_cfi(binary->header.e_ident, data, true, at, &next, &found) && next > at;
	     at = next) {
		if (dwarf_cfi_cie_p(&found)) {
			vec_push(&commons, read_common(&found.cie));
			map_put(&common_at, at, commons.count);
			continue;
		}
		uint64_t common = map_get(&common_at, found.fde.CIE_pointer);
		uint64_t base = address + (uint64_t)(found.fde.start - (uint8_t *)data->d_buf);
		struct unwind_entry entry;
		if (common && commons.items &&
		    read_entry(cursor_between(found.fde.start, found.fde.end), base,
			       &commons.items[common - 1], &entry))
			vec_push(&entries, entry);
	}
	vec_free(&commons);
	map_free(&common_at);
	return entries;
}

/* Reads past a rule for one register. False if the operation is something else. */
static bool skip_register_rule(struct frame_walk *walk, uint8_t operation)
{
	struct cursor *c = &walk->rules;
	switch (operation) {
	case DW_CFA_undefined:
		walk->rule.has_no_caller |= cursor_varint(c) == walk->ops->dwarf_return;
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		cursor_varint(c);
		cursor_bytes(c, cursor_varint(c));
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
	case DW_CFA_GNU_negative_offset_extended:
		cursor_varint(c);
		/* fall through */
	case DW_CFA_restore_extended:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		cursor_varint(c);
		return true;
	default:
		return operation == DW_CFA_nop || operation == DW_CFA_GNU_window_save;
	}
}

static void apply_rule(struct frame_walk *walk, uint8_t operation)
{
	struct cursor *c = &walk->rules;
	struct frame_rule *rule = &walk->rule;
	if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_sf ||
	    operation == DW_CFA_def_cfa_register)
		rule->base_register = cursor_varint(c);
	switch (operation) {
	case DW_CFA_def_cfa_register:
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_offset:
		rule->offset = cursor_varint(c);
		break;
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		rule->offset = (uint64_t)read_signed(c) * (uint64_t)walk->entry->data_factor;
		break;
	case DW_CFA_def_cfa_expression:
		rule->base_register = NO_REGISTER;
		cursor_bytes(c, cursor_varint(c));
		break;
	case DW_CFA_remember_state:
		walk->lost |= walk->depth == REMEMBERED_RULES_LIMIT;
		if (!walk->lost)
			walk->remembered[walk->depth++] = *rule;
		break;
	case DW_CFA_restore_state:
		walk->lost |= !walk->depth;
		if (!walk->lost)
			*rule = walk->remembered[--walk->depth];
		break;
	default:
		walk->lost |= !skip_register_rule(walk, operation);
	}
}

static void read_rules(struct frame_walk *walk, uint64_t address)
{
	enum { OPERAND_MASK = 0x3f };
	struct cursor *c = &walk->rules;
	while (walk->next_row <= address && cursor_more(c) && !walk->lost) {
		uint8_t operation = (uint8_t)cursor_uint(c, 1), high = operation & 0xc0;
		uint64_t advance = 0;
		if (high == DW_CFA_advance_loc)
			advance = operation & OPERAND_MASK;
		else if (high == DW_CFA_offset)
			cursor_varint(c);
		else if (operation >= DW_CFA_advance_loc1 && operation <= DW_CFA_advance_loc4)
			advance = cursor_uint(c, (size_t)1 << (operation - DW_CFA_advance_loc1));
		else if (high != DW_CFA_restore)
			apply_rule(walk, operation);
		walk->next_row += advance * walk->entry->code_factor;
	}
	walk->lost |= c->overrun;
}

void frame_walk_start(struct frame_walk *walk, const struct rewrite_ops *ops,
		      const struct unwind_entry *entry)
{
	*walk = (struct frame_walk){ .ops = ops, .entry = entry, .lost = !entry };
	if (!entry)
		return;
	walk->rules = entry->common_rules;
	read_rules(walk, UINT64_MAX);
	walk->rules = entry->rules;
	walk->next_row = entry->start;
}

enum frame_state frame_walk_to(struct frame_walk *walk, uint64_t address)
{
	read_rules(walk, address);
	if (walk->lost)
		return FRAME_UNKNOWN;
	if (walk->rule.has_no_caller)
		return FRAME_OUTERMOST;
	if (walk->rule.base_register != walk->ops->dwarf_sp)
		return FRAME_ELSEWHERE;
	return walk->rule.offset == walk->ops->call_size ? FRAME_EMPTY : FRAME_ON_SP;
}

bool unwind_entry_landings(const struct binary *binary, const struct unwind_entry *entry,
			   landing_visitor *visit, void *context)
{
	if (!entry || !entry->handlers)
		return true;
	struct code table = binary_data(binary, entry->handlers);
	struct cursor c = cursor_over(table.bytes, table.size);
	uint64_t pads = read_pointer(&c, (uint8_t)cursor_uint(&c, 1), table.address);
	if (cursor_uint(&c, 1) != DW_EH_PE_omit)
		cursor_varint(&c); /* where the types are */
	uint8_t encoding = (uint8_t)cursor_uint(&c, 1);
	uint64_t size = cursor_varint(&c);
	if (c.overrun || size > c.size - c.pos)
		return false;
	/* With a section for each block, clang lets one part's size cover the later parts' tables.
	 */
	for (uint64_t end = c.pos + size, last = 0; c.pos < end && !c.overrun;) {
		uint64_t start = read_number(&c, encoding), length = read_number(&c, encoding),
			 pad = read_number(&c, encoding);
		cursor_varint(&c); /* what to do there */
		if (start < last || start > entry->end - entry->start ||
		    length > entry->end - entry->start - start)
			return pads;
		last = start + length;
		if (pad)
			visit(context, entry->start + start, entry->start + last,
			      (pads ? pads : entry->start) + pad);
	}
	return !c.overrun;
}
