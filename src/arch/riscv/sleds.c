#include "arch/riscv/sleds.h"

#include <elf.h>

enum { C_NOP = 0x0001, C_J = 0xa001, C_JR = 0x8002, BODY_SIZE = 12, ADDRESS_OFFSET = 8 };

/* The bit of the offset that each bit of "c.j" holds, from bit 2 up. */
static const uint8_t short_jump_bits[] = { 5, 1, 2, 3, 7, 6, 10, 8, 9, 4, 11 };

static uint32_t halfword(struct code code)
{
	return code.size >= 2 ? load_le16(code.bytes) : 0;
}

static uint32_t short_jump(size_t offset)
{
	uint32_t word = C_J;
	for (unsigned i = 0; i < COUNT_OF(short_jump_bits); i++)
		word |= bit_field(offset, short_jump_bits[i], 1) << (2 + i);
	return word;
}

static struct jump decode_jump(struct code code)
{
	uint32_t half = halfword(code), word = code_word(code, 0), offset = 0;
	if ((half & 0xe003) == C_J) {
		for (unsigned i = 0; i < COUNT_OF(short_jump_bits); i++)
			offset |= bit_field(half, 2 + i, 1) << short_jump_bits[i];
		return jump_to(code.address + sign_extend(offset, 12));
	}
	unsigned source = (half & 0xf07f) == C_JR             ? bit_field(half, 7, 5)
			  : (word & 0xfff07fff) == RISCV_JALR ? bit_field(word, 15, 5)
							      : RISCV_ZERO;
	return source > RISCV_RA ? jump_by_register(source) : riscv_direct_jump(code, RISCV_ZERO);
}

static size_t sled_size(size_t word_size)
{
	return word_size == 4 ? RISCV32_SLED_SIZE : RISCV64_SLED_SIZE;
}

static uint32_t call_through_t0(void)
{
	return riscv_instruction(RISCV_JALR, RISCV_T0, RISCV_T0, 0);
}

/* In a relocatable object, the jump over the sled has no offset yet. */
static bool is_sled(struct code code, size_t size, bool *on)
{
	uint32_t head = halfword(code), last = code_word(code, size / 4 - 1);
	bool written = last == call_through_t0();
	*on = written && head == short_jump(size - BODY_SIZE);
	return *on || ((head == short_jump(size) || head == C_J) &&
		       (written || last == (C_NOP << 16 | C_NOP)));
}

static bool decode(size_t word_size, struct code code, enum sled_kind map_kind,
		   struct sled_shape *out)
{
	size_t size = sled_size(word_size);
	bool on;
	return shape_from_jump(map_kind, decode_jump(code_skip(code, size)), out) &&
	       is_sled(code, size, &on);
}

static void plan_patch(size_t word_size, struct code code, uint32_t tag, uint64_t trampoline,
		       struct patch *out)
{
	size_t size = sled_size(word_size), body = size - BODY_SIZE;
	size_t address =
		(size_t)(align_up(code.address + ADDRESS_OFFSET, word_size) - code.address);
	patch_begin(code, size, out);
	out->head_size = 2;
	store_le32(out->off, short_jump(size));
	STORE_WORDS(out->on, C_NOP << 16 | short_jump(body), tag);
	store_le64(out->on + address, trampoline);
	STORE_WORDS(out->on + body, RISCV_T0 << 7 | RISCV_AUIPC,
		    riscv_instruction(riscv_load_opcode(word_size), RISCV_T0, RISCV_T0,
				      (uint64_t)address - body),
		    call_through_t0());
}

/* A landing pad and padding may come first. */
static bool find_entry(size_t word_size, struct code code, bool *on)
{
	if ((code_word(code, 0) & 0xfff) == RISCV_AUIPC)
		code = code_skip(code, 4);
	if (halfword(code) == C_NOP)
		code = code_skip(code, 2);
	return is_sled(code, sled_size(word_size), on);
}

/* A PLT stub loads a register and jumps through it, with the link in t1. */
static struct jump riscv_decode_stub(struct code code)
{
	uint32_t load = code_word(code, 1);
	struct jump slot = riscv_pair_target(code);
	if (slot.kind != JUMP_NONE && (load & 0x7f) == RISCV_LOAD &&
	    code_word(code, 2) == riscv_instruction(RISCV_JALR, RISCV_T1, bit_field(load, 7, 5), 0))
		return jump_through(slot.target);
	return jump_if_fixed(decode_jump(code));
}

/* Adds up "addi sp, sp, -amount", and the "lui" before a "sub sp, sp, register". */
static uint32_t frame_size(size_t word_size, struct code function)
{
	uint32_t total = 0, upper = 0;
	struct code code = code_skip(function, sled_size(word_size));
	for (size_t i = 0; i < PROLOGUE_SIZE_LIMIT / 4; i++) {
		uint32_t word = code_word(code, 0);
		if ((word & 0x800fffff) == 0x80010113)
			total -= (uint32_t)sign_extend(word >> 20, 12);
		else if ((word & 0x8000007f) == 0x37)
			upper = word & 0xfffff000;
		else if ((word & 0xf003) == 0x6001 && bit_field(word, 7, 5) != 2) /* c.lui */
			upper = bit_field(word, 2, 5) << 12;
		else if ((word & 0xfe0fffff) == 0x40010133)
			total += upper;
		code = code_skip(code, (word & 3) == 3 ? 4 : 2);
	}
	return total;
}

static const struct compiler_bug bugs[] = {
	{ .effect = "with -msave-restore, a return looks like a tail call from the wrong frame",
	  .flags = { "-mno-save-restore" },
	  .return_helper = "__riscv_restore_" },
	{ 0 },
};

#define RISCV_PORT(bits)                                                                           \
	static bool decode##bits(struct code code, enum sled_kind kind, struct sled_shape *out)    \
	{                                                                                          \
		return decode((bits) / 8, code, kind, out);                                        \
	}                                                                                          \
	static void plan_patch##bits(struct code code, const struct sled_shape *shape,             \
				     uint32_t tag, uint64_t trampoline, struct patch *out)         \
	{                                                                                          \
		(void)shape;                                                                       \
		plan_patch((bits) / 8, code, tag, trampoline, out);                                \
	}                                                                                          \
	static bool find_entry##bits(struct code function, bool *on)                               \
	{                                                                                          \
		return find_entry((bits) / 8, function, on);                                       \
	}                                                                                          \
	static uint32_t frame_size##bits(struct code function)                                     \
	{                                                                                          \
		return frame_size((bits) / 8, function);                                           \
	}                                                                                          \
	const struct arch_ops arch_riscv##bits = {                                                 \
		.name = "RISC-V " #bits,                                                           \
		.triple = "riscv" #bits "-linux-gnu",                                              \
		.cpu_pattern = "riscv" #bits,                                                      \
		.elf_machine = EM_RISCV,                                                           \
		.layout = { .word_size = (bits) / 8 },                                             \
		.reach = REACH_ANYWHERE,                                                           \
		.bugs = bugs,                                                                      \
		.decode = decode##bits,                                                            \
		.plan_patch = plan_patch##bits,                                                    \
		.find_entry = find_entry##bits,                                                    \
		.decode_stub = riscv_decode_stub,                                                  \
		.frame_size = frame_size##bits,                                                    \
	}

RISCV_PORT(32);
RISCV_PORT(64);
