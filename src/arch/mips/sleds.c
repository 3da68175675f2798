#include "arch/mips/sleds.h"

#include <elf.h>

#define B 0x10000000
#define ADJUST_T9 0x27390034
#define CALL_AT (MIPS_AT << 21 | MIPS_RA << 11 | MIPS_JALR)
#define ADDIU_SP 0x27bd0000
#define DADDIU_SP 0x67bd0000
#define SW_RA 0xafbf0000
#define SD_RA 0xffbf0000

enum { BODY_WORD = 6, GP_SETUP_SIZE = 8 };

static size_t sled_words(struct sled_layout layout)
{
	return layout.word_size == 4 ? MIPS32_SLED_SIZE / 4 : MIPS64_SLED_SIZE / 4;
}

/* The sled's size, including the instruction after it that adjusts t9. */
static size_t full_size(struct sled_layout layout)
{
	return layout.word_size == 4 ? MIPS32_SLED_SIZE + 4 : MIPS64_SLED_SIZE;
}

static uint32_t branch_to_word(size_t index)
{
	return B | (uint32_t)(index - 1);
}

static struct jump decode_jump(struct sled_layout layout, struct code code)
{
	uint32_t word = mips_word(layout, code, 0), source = bit_field(word, 21, 5);
	/* Release 6 spells "jr" as a "jalr" that links nowhere. */
	if ((word & 0xfc1ffffe) == MIPS_JR && source != MIPS_RA)
		return jump_by_register(source);
	return mips_region_target(layout, code, MIPS_J);
}

/* microMIPS has other encodings, so its sleds are rejected. */
static bool is_sled(struct sled_layout layout, struct code code, bool *on)
{
	size_t words = sled_words(layout);
	uint32_t head = mips_word(layout, code, 0), call = mips_word(layout, code, words - 2);
	*on = head == branch_to_word(BODY_WORD) && call == CALL_AT;
	return code.size >= full_size(layout) && code.address % 4 == 0 &&
	       (*on || (head == branch_to_word(words) && (call == MIPS_NOP || call == CALL_AT)));
}

static bool decode(struct sled_layout layout, struct code code, enum sled_kind map_kind,
		   struct sled_shape *out)
{
	bool on;
	return shape_from_jump(map_kind, decode_jump(layout, code_skip(code, full_size(layout))),
			       out) &&
	       is_sled(layout, code, &on);
}

static void plan_patch(struct sled_layout layout, struct code code, uint32_t tag,
		       uint64_t trampoline, struct patch *out)
{
	bool wide = layout.word_size == 8;
	patch_begin(code, full_size(layout), out);
	mips_store(layout, out->off, branch_to_word(sled_words(layout)));
	mips_store(layout, out->on, branch_to_word(BODY_WORD));
	mips_store(layout, out->on + MIPS_TAG_OFFSET, tag);
	uint8_t *at = mips_store_constant(layout, out->on + 4 * BODY_WORD, MIPS_AT, trampoline);
	at = mips_store(layout, at, (wide ? DADDIU_SP : ADDIU_SP) | (uint16_t)-MIPS_SPILL_SIZE);
	at = mips_store(layout, at, wide ? SD_RA : SW_RA);
	at = mips_store(layout, at, CALL_AT);
	at = mips_store(layout, at, MIPS_NOP);
	if (!wide && mips_word(layout, code, sled_words(layout)) == ADJUST_T9)
		mips_store(layout, at, MIPS_NOP);
}

/* Position-independent o32 code begins by loading v0 with the distance to its GOT. */
static bool find_entry(struct sled_layout layout, struct code code, bool *on)
{
	bool sets_gp = mips_word(layout, code, 0) >> 16 == 0x3c02;
	return is_sled(layout, code_skip(code, sets_gp ? GP_SETUP_SIZE : 0), on);
}

/* Adds up "addiu sp, sp, -amount", and the "lui" before a subtraction from sp. */
static uint32_t frame_size(struct sled_layout layout, struct code function)
{
	uint32_t total = 0, upper = 0;
	for (size_t i = 0; i < PROLOGUE_SIZE_LIMIT / 4; i++) {
		uint32_t word = mips_word(layout, function, sled_words(layout) + i);
		if ((word & 0xbfff8000) == (ADDIU_SP | 0x8000))
			total -= (uint32_t)sign_extend(word, 16);
		else if ((word & 0xffe08000) == 0x3c000000)
			upper = word << 16;
		else if ((word & 0xffe0fff3) == 0x03a0e823)
			total += upper;
	}
	return total;
}

static bool sets_gp_before_sled(const struct sled *sleds, size_t count)
{
	(void)count;
	return sleds->address == sleds->function + GP_SETUP_SIZE;
}

static const struct compiler_bug bugs32[] = {
	{ .effect = "position-independent code with sleds finds the wrong GOT and crashes",
	  .flags = { "-fno-pic", "-no-pie" },
	  .needs_fixed_address = true,
	  .shows_in = sets_gp_before_sled },
	{ 0 },
};

#define MIPS_PORT(cpu, title, abi, word_size, big_endian, known_bugs)                              \
	static bool cpu##_decode(struct code code, enum sled_kind kind, struct sled_shape *out)    \
	{                                                                                          \
		return decode(arch_##cpu.layout, code, kind, out);                                 \
	}                                                                                          \
	static void cpu##_plan_patch(struct code code, const struct sled_shape *shape,             \
				     uint32_t tag, uint64_t trampoline, struct patch *out)         \
	{                                                                                          \
		(void)shape;                                                                       \
		plan_patch(arch_##cpu.layout, code, tag, trampoline, out);                         \
	}                                                                                          \
	static bool cpu##_find_entry(struct code function, bool *on)                               \
	{                                                                                          \
		return find_entry(arch_##cpu.layout, function, on);                                \
	}                                                                                          \
	static struct jump cpu##_decode_stub(struct code code)                                     \
	{                                                                                          \
		return jump_if_fixed(decode_jump(arch_##cpu.layout, code));                        \
	}                                                                                          \
	static uint32_t cpu##_frame_size(struct code function)                                     \
	{                                                                                          \
		return frame_size(arch_##cpu.layout, function);                                    \
	}                                                                                          \
	const struct arch_ops arch_##cpu = {                                                       \
		.name = (title),                                                                   \
		.triple = #cpu "-linux-" abi,                                                      \
		.cpu_pattern = #cpu,                                                               \
		.elf_machine = EM_MIPS,                                                            \
		.layout = { word_size, big_endian, true },                                         \
		.symbol_leads_relocation = (word_size) == 8,                                       \
		.reach = REACH_ANYWHERE,                                                           \
		.bugs = (known_bugs),                                                              \
		.decode = cpu##_decode,                                                            \
		.plan_patch = cpu##_plan_patch,                                                    \
		.find_entry = cpu##_find_entry,                                                    \
		.decode_stub = cpu##_decode_stub,                                                  \
		.frame_size = cpu##_frame_size,                                                    \
	}

MIPS_PORT(mips, "big-endian MIPS 32", "gnu", 4, true, bugs32);
MIPS_PORT(mipsel, "little-endian MIPS 32", "gnu", 4, false, bugs32);
MIPS_PORT(mips64, "big-endian MIPS 64", "gnuabi64", 8, true, NULL);
MIPS_PORT(mips64el, "little-endian MIPS 64", "gnuabi64", 8, false, NULL);
