/* Writes AArch64 stubs and detours. A detour is one "b" in place of one instruction, so there is
 * always room for it. A stub may change x16 and x17, as a linker's veneer may on any call. */
#include <elf.h>

#include "arch/aarch64/decode.h"

#define TRAP 0xd4200000
#define BRANCH_IF_EQUAL 0x54000000
#define COMPARE_TO_LINK(number) (0xeb0003df | (number) << 16)
#define LOAD_X17_BY_X16 0xf9400211
#define SIGN_TO_CHECK 0x80 /* from "paciasp" to "autiasp", and likewise with the B key */
#define B_KEY 0x40

enum { DWARF_LINK = 30, DWARF_PC = 32 };

static uint64_t here(const struct snippet *out)
{
	return out->address + out->size;
}

static void put(struct snippet *out, uint32_t word)
{
	store_le32(out->bytes + out->size, word);
	out->size += 4;
}

/* Puts an instruction whose distance leads to `target`. */
static void refer(struct snippet *out, uint32_t word, uint64_t target, bool is_branch)
{
	out->references[out->reference_count++] =
		(struct snippet_reference){ target, out->size, FIXUP_DISTANCE, is_branch };
	put(out, word);
}

static void put_padding(struct snippet *out, size_t size, bool is_run)
{
	for (; size >= 4; size -= 4)
		put(out, is_run ? A64_NOP : TRAP);
}

/* The words that clang emits, so that the same code patches both. */
static void put_sled(struct snippet *out, enum sled_kind kind, struct code next)
{
	if (kind == SLED_TAIL && a64_needs_scratch(code_word(next, 0))) {
		out->pushed_from = out->size + A64_SPILLED_FROM;
		out->pushed = A64_SPILL_SIZE;
	}
	put(out, A64_B | A64_SLED_SIZE / 4);
	put_padding(out, A64_SLED_SIZE - 4, true);
	if (kind == SLED_EXIT)
		put(out, A64_RET);
}

static void put_jump(struct snippet *out, uint64_t target)
{
	refer(out, a64_branch(A64_B, here(out), target), target, true);
}

static void put_address(struct snippet *out, unsigned number, uint64_t address)
{
	refer(out, a64_load_page(number, here(out), address), address, false);
	out->references[out->reference_count - 1].kind = A64_FIXUP_ADDRESS;
	put(out, a64_add_offset(number, address));
}

/* The loader's lazy binding wants the slot's address in x16. */
static void put_jump_through(struct snippet *out, uint64_t slot)
{
	refer(out, a64_load_page(A64_X16, here(out), slot), slot, false);
	put(out, LOAD_X17_BY_X16 | bit_field(slot, 3, 9) << 10);
	put(out, a64_add_offset(A64_X16, slot));
	put(out, A64_BR | A64_X17 << 5);
}

/* The conditions "always" and "never" both mean always, and so have no opposite. */
static uint32_t opposite_of(uint32_t branch)
{
	enum { ALWAYS = 14, IF_XZR_IS_NOT_ZERO = 0x3500001f };
	if (!a64_is_flag_branch(branch))
		return branch ^ 1 << 24;
	return (branch & ALWAYS) == ALWAYS ? IF_XZR_IS_NOT_ZERO : branch ^ 1;
}

static void put_moved(struct snippet *out, struct code code)
{
	uint32_t word = code_word(code, 0);
	struct instruction moved;
	a64_decode_instruction(code, &moved);
	if (moved.traits & USES_MEMORY) {
		put_jump_through(out, moved.operand);
	} else if (moved.traits & TAKES_PAGE) {
		refer(out, a64_load_page(word & 31, here(out), moved.operand), moved.operand,
		      false);
	} else if (a64_is_address(word)) {
		put_address(out, word & 31, moved.operand);
	} else if (moved.flow == FLOW_BRANCH || a64_is_far_branch(word)) {
		if (moved.flow == FLOW_BRANCH)
			put(out, a64_with_distance(opposite_of(word), 8));
		put_jump(out, moved.operand);
	} else {
		put(out, a64_returns_signed(word) ? A64_RET : word);
	}
}

/* An address takes two instructions, so none can replace a load in place. */
static void put_bound(struct snippet *out, struct code code, uint64_t target, bool in_place)
{
	uint32_t word = code_word(code, 0);
	if (a64_is_address(word))
		refer(out, a64_branch(A64_B, here(out), target), target, false);
	else if (!in_place)
		put_address(out, word & 31, target);
}

static void put_opposite_branch(struct snippet *out, struct code branch)
{
	refer(out, a64_with_distance(opposite_of(code_word(branch, 0)), out->address - here(out)),
	      out->address, true);
}

static void put_return_test(struct snippet *out, uint64_t address, struct code next)
{
	uint32_t word = code_word(next, 0);
	bool needs_x17 = word >> 25 == A64_BR >> 25 && bit_field(word, 5, 5) == A64_X17;
	unsigned scratch = needs_x17 ? A64_X16 : A64_X17;
	put_address(out, scratch, address);
	put(out, COMPARE_TO_LINK(scratch));
	refer(out, a64_with_distance(BRANCH_IF_EQUAL, out->address - here(out)), out->address,
	      true);
}

static void put_signature(struct snippet *out, struct code code, bool removes)
{
	uint32_t word = code_word(code, 0);
	if (a64_returns_signed(word))
		word = A64_SIGN | (word & 0x400 ? B_KEY : 0);
	if ((word & ~(uint32_t)B_KEY) == A64_SIGN)
		put(out, word | (removes ? SIGN_TO_CHECK : 0));
}

static uint64_t table_target(struct code entry, uint64_t base)
{
	return base + (uint64_t)(int32_t)load_le32(entry.bytes);
}

const struct rewrite_ops rewrite_aarch64 = {
	.arch = &arch_aarch64,
	.jump_size = 4,
	.atomic_block = 4,
	.detours_last = true,
	.sled_alignment = 4,
	.table_entry_size = 4,
	.dwarf_sp = A64_SP,
	.dwarf_pc = DWARF_PC,
	.dwarf_return = DWARF_LINK,
	.entry_rules = { { 0x0c, A64_SP, 0 }, 3 }, /* CFA = sp */
	/* The sled's address is in x30, and its function's x30 in x17. */
	.island_rules = { { 0x0c, A64_SP, 0, 0x09, DWARF_PC, DWARF_LINK, 0x09, DWARF_LINK,
			    A64_X17 },
			  9 },
	.relative_relocation = R_AARCH64_RELATIVE,
	.slot_relocations = { R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT },
	.decode = a64_decode_instruction,
	.find_page_uses = a64_find_page_uses,
	.reads_scratch = a64_reads_scratch,
	.trace_jump = a64_trace_jump,
	.use_of_load = a64_use_of_load,
	.table_target = table_target,
	.put_padding = put_padding,
	.put_sled = put_sled,
	.put_jump = put_jump,
	.put_jump_through = put_jump_through,
	.put_moved = put_moved,
	.put_bound = put_bound,
	.put_opposite_branch = put_opposite_branch,
	.put_return_test = put_return_test,
	.put_signature = put_signature,
};
