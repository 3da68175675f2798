/* LoongArch sleds. Off, one is "b +48" and eleven nops. On:
 *
 *   b +24; nop; tag; ...; push ra; pcaddu18i ra; jirl ra, ra; pop ra
 *
 * Any other register may hold an argument or a tail call's target. */
#include "arch/common/instructions.h"

#define B 0x50000000
#define JIRL 0x4c000000
#define PCADDU12I 0x1c000000
#define PCADDU18I 0x1e000000
#define LD_D 0x28c00000
#define ST_D 0x29c00000
#define ADDI_D 0x02c00000
#define NOP 0x03400000

enum { ELF_MACHINE = 258, SLED_WORDS = 12, BODY_WORD = 6, CALL_OFFSET = 32, SPILL_SIZE = 16 };
enum { ZERO, RA, SP = 3 };

static uint32_t instruction(uint32_t opcode, uint32_t to, uint32_t from, uint32_t value)
{
	return opcode | value << 10 | from << 5 | to;
}

static uint32_t branch_to_word(uint32_t index)
{
	return instruction(B, 0, 0, index);
}

static uint64_t upper_immediate(uint32_t word, unsigned shift)
{
	return sign_extend(word >> 5, 20) << shift;
}

static bool is_jump_by_register(uint32_t word)
{
	return (word & 0xfc00001f) == (JIRL | ZERO);
}

static struct jump decode_jump(struct code code)
{
	uint32_t word = code_word(code, 0), next = code_word(code, 1);
	if ((word & 0xfc000000) == B)
		return jump_to(code.address +
			       4 * sign_extend(word << 16 | bit_field(word, 10, 16), 26));
	if ((word & 0xfe000000) == PCADDU18I && is_jump_by_register(next))
		return jump_to(code.address + upper_immediate(word, 18) +
			       4 * sign_extend(next >> 10, 16));
	if (is_jump_by_register(word) && bit_field(word, 5, 5) != RA)
		return jump_by_register(bit_field(word, 5, 5));
	return NO_JUMP;
}

/* In a relocatable object, the jump over the sled may have no offset yet. */
static bool loongarch_find_entry(struct code code, bool *on)
{
	uint32_t head = code_word(code, 0), last = code_word(code, SLED_WORDS - 1);
	bool written = last == instruction(ADDI_D, SP, SP, SPILL_SIZE);
	*on = written && head == branch_to_word(BODY_WORD);
	return *on ||
	       ((head == branch_to_word(SLED_WORDS) || head == B) && (written || last == NOP));
}

static bool loongarch_decode(struct code code, enum sled_kind map_kind, struct sled_shape *out)
{
	bool on;
	return shape_from_jump(map_kind, decode_jump(code_skip(code, 4 * SLED_WORDS)), out) &&
	       loongarch_find_entry(code, &on);
}

static void loongarch_plan_patch(struct code code, const struct sled_shape *shape, uint32_t tag,
				 uint64_t trampoline, struct patch *out)
{
	(void)shape;
	uint64_t distance = trampoline - (code.address + CALL_OFFSET);
	patch_begin(code, 4 * SLED_WORDS, out);
	store_le32(out->off, branch_to_word(SLED_WORDS));
	STORE_WORDS(out->on, branch_to_word(BODY_WORD), NOP, tag, NOP, NOP, NOP,
		    instruction(ADDI_D, SP, SP, 0x1000 - SPILL_SIZE), instruction(ST_D, RA, SP, 0),
		    PCADDU18I | bit_field(distance + (1 << 17), 18, 20) << 5 | RA,
		    instruction(JIRL, RA, RA, bit_field(distance, 2, 16)),
		    instruction(LD_D, RA, SP, 0), instruction(ADDI_D, SP, SP, SPILL_SIZE));
}

static struct jump loongarch_decode_stub(struct code code)
{
	uint32_t first = code_word(code, 0), load = code_word(code, 1);
	if ((first & 0xfe000000) == PCADDU12I && (load & 0xffc00000) == LD_D &&
	    (code_word(code, 2) & 0xfc000000) == JIRL)
		return jump_through(code.address + upper_immediate(first, 12) +
				    sign_extend(load >> 10, 12));
	return jump_if_fixed(decode_jump(code));
}

/* Adds up "addi.d sp, sp, -amount". */
static uint32_t loongarch_frame_size(struct code function)
{
	uint32_t total = 0;
	for (size_t i = SLED_WORDS; i < SLED_WORDS + PROLOGUE_SIZE_LIMIT / 4; i++)
		if ((code_word(function, i) & 0xffe003ff) == instruction(ADDI_D, SP, SP, 0x800))
			total -= (uint32_t)sign_extend(code_word(function, i) >> 10, 12);
	return total;
}

const struct arch_ops arch_loongarch64 = {
	.name = "LoongArch",
	.triple = "loongarch64-linux-gnu",
	.cpu_pattern = "loongarch64",
	.elf_machine = ELF_MACHINE,
	.layout = { .word_size = 8 },
	.reach = (UINT64_C(1) << 37) - (1 << 17),
	.decode = loongarch_decode,
	.plan_patch = loongarch_plan_patch,
	.find_entry = loongarch_find_entry,
	.decode_stub = loongarch_decode_stub,
	.frame_size = loongarch_frame_size,
};
