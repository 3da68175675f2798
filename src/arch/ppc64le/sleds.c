#include "arch/ppc64le/sleds.h"

#include <elf.h>

#define NOP 0x60000000
#define SKIP_SLED (PPC_B | PPC_SLED_SIZE)
#define ENTER_SLED (PPC_B | 16)

enum { SLED_WORDS = PPC_SLED_SIZE / 4, CALL_OFFSET = 20 };

static bool is_sled(struct code code, bool *on)
{
	uint32_t head = code_word(code, 0);
	*on = head == ENTER_SLED && code_word(code, 4) == PPC_MFLR_R0;
	return (head == PPC_BLR || ppc_branch_target(code, PPC_B).kind != JUMP_NONE) &&
	       code_word(code, 3) == PPC_MFLR_R0 && code_word(code, 6) == PPC_MTLR_R0;
}

static bool ppc_decode(struct code code, enum sled_kind map_kind, struct sled_shape *out)
{
	bool on;
	return shape_from_jump(map_kind, ppc_branch_target(code_skip(code, PPC_SLED_SIZE), PPC_B),
			       out) &&
	       is_sled(code, &on);
}

static void ppc_plan_patch(struct code code, const struct sled_shape *shape, uint32_t tag,
			   uint64_t trampoline, struct patch *out)
{
	bool returns = shape->kind == SLED_EXIT && code_word(code, SLED_WORDS) == PPC_BLR;
	patch_begin(code, PPC_SLED_SIZE, out);
	store_le32(out->off, returns ? PPC_BLR : SKIP_SLED);
	STORE_WORDS(out->on, ENTER_SLED, NOP, tag, PPC_MFLR_R0, PPC_MFLR_R0,
		    ppc_branch(PPC_BL, code.address + CALL_OFFSET, trampoline), PPC_MTLR_R0);
}

/* The global entry point sets r2 first. */
static bool ppc_find_entry(struct code function, bool *on)
{
	return is_sled(code_word(function, 1) >> 16 == 0x3842 ? code_skip(function, 8) : function,
		       on);
}

/* No tail call goes through the PLT, which changes r2. */
static struct jump ppc_decode_stub(struct code code)
{
	return ppc_branch_target(code, PPC_B);
}

/* Finds "stdu r1, -amount(r1)", or the "lis r0" before a "stdux r1, r1, r0". */
static uint32_t ppc_frame_size(struct code function)
{
	uint32_t upper = 0;
	for (size_t i = SLED_WORDS; i < SLED_WORDS + PROLOGUE_SIZE_LIMIT / 4; i++) {
		uint32_t word = code_word(function, i);
		if ((word & 0xffff8003) == 0xf8218001)
			return (uint32_t)-sign_extend(word & ~3U, 16);
		if ((word & 0xffff8000) == 0x3c008000)
			upper = -(word << 16);
		if (word == 0x7c21016a)
			return upper;
	}
	return 0;
}

static const struct compiler_bug bugs[] = {
	{ .effect = "clang's own assembler crashes on the sled of a tail call",
	  .flags = { "-fno-integrated-as" } },
	{ 0 },
};

const struct arch_ops arch_ppc64le = {
	.name = "ppc64le",
	.triple = "powerpc64le-linux-gnu",
	.cpu_pattern = "@(powerpc|ppc)64le",
	.elf_machine = EM_PPC64,
	.layout = { .word_size = 8 },
	.reach = PPC_REACH,
	.bugs = bugs,
	.decode = ppc_decode,
	.plan_patch = ppc_plan_patch,
	.find_entry = ppc_find_entry,
	.decode_stub = ppc_decode_stub,
	.frame_size = ppc_frame_size,
};
