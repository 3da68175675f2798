/* Hexagon sleds are read and never patched: five words leave no room to keep the link register. */
#include <elf.h>

#include "arch/common/instructions.h"

#define JUMP 0x5800c000
#define NOP 0x7f00c000

static bool hexagon_find_entry(struct code code, bool *on)
{
	*on = false;
	return (code_word(code, 0) & ~0xfeU) == JUMP && code_word(code, 1) == NOP;
}

static bool hexagon_decode(struct code code, enum sled_kind map_kind, struct sled_shape *out)
{
	bool on;
	return shape_from_jump(map_kind, NO_JUMP, out) && hexagon_find_entry(code, &on);
}

/* Finds "allocframe(#amount)". */
static uint32_t hexagon_frame_size(struct code function)
{
	for (size_t i = 0; i < PROLOGUE_SIZE_LIMIT / 4; i++)
		if ((code_word(function, i) & 0xffff3800) == 0xa09d0000)
			return 8 * bit_field(code_word(function, i), 0, 11);
	return 0;
}

static bool has_no_exit(const struct sled *sleds, size_t count)
{
	return sled_is_entry(sleds[count - 1].kind);
}

static const struct compiler_bug bugs[] = {
	{ .effect = "clang gives a tail call no sled, so a function can end unseen",
	  .flags = { "-fno-optimize-sibling-calls" },
	  .shows_in = has_no_exit },
	{ 0 },
};

const struct arch_ops arch_hexagon = {
	.name = "Hexagon",
	.triple = "hexagon-linux-musl",
	.cpu_pattern = "hexagon",
	.elf_machine = EM_QDSP6,
	.layout = { .word_size = 4 },
	.bugs = bugs,
	.decode = hexagon_decode,
	.find_entry = hexagon_find_entry,
	.frame_size = hexagon_frame_size,
};
