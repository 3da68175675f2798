#include "arch/arm/sleds.h"

#include <elf.h>

#define SKIP_SLED 0xea000005
#define ENTER_SLED 0xea000001
#define NOP 0xe320f000
#define OLD_NOP 0xe1a00000
#define PUSH_IP_LR 0xe92d5000
#define LOAD_IP 0xe51fc014
#define BLX_IP 0xe12fff3c
#define POP_IP_LR 0xe8bd5000

enum { SLED_WORDS = ARM_SLED_SIZE / 4, LR = 14 };

static struct jump decode_jump(struct code code)
{
	uint32_t word = code_word(code, 0), operation = word & 0x0ffffff0;
	bool is_bx_or_move = operation == (ARM_BX_LR & ~15U) || operation == 0x01a0f000;
	if (!is_bx_or_move || (word & 15) == LR)
		return arm_branch_target(code, ARM_B);
	return (struct jump){ JUMP_COMPUTED, word < ARM_ALWAYS, word & 15 };
}

static bool arm_find_entry(struct code code, bool *on)
{
	uint32_t head = code_word(code, 0), last = code_word(code, SLED_WORDS - 1);
	*on = head == ENTER_SLED && last == POP_IP_LR;
	return code.address % 4 == 0 &&
	       (*on ||
		(head == SKIP_SLED && (last == NOP || last == OLD_NOP || last == POP_IP_LR)));
}

static bool arm_decode(struct code code, enum sled_kind map_kind, struct sled_shape *out)
{
	bool on;
	return shape_from_jump(map_kind, decode_jump(code_skip(code, ARM_SLED_SIZE)), out) &&
	       arm_find_entry(code, &on);
}

static void arm_plan_patch(struct code code, const struct sled_shape *shape, uint32_t tag,
			   uint64_t trampoline, struct patch *out)
{
	(void)shape;
	patch_begin(code, ARM_SLED_SIZE, out);
	store_le32(out->off, SKIP_SLED);
	STORE_WORDS(out->on, ENTER_SLED, (uint32_t)trampoline, tag, PUSH_IP_LR, LOAD_IP, BLX_IP,
		    POP_IP_LR);
}

static uint32_t rotated_immediate(uint32_t word)
{
	uint32_t value = word & 0xff, rotation = 2 * bit_field(word, 8, 4);
	return rotation ? value >> rotation | value << (32 - rotation) : value;
}

/* A PLT stub is "add ip, pc, #a", one or two "add ip, ip, #b", and "ldr pc, [ip, #c]!". */
static struct jump arm_decode_stub(struct code code)
{
	if (code.address % 4)
		return NO_JUMP; /* Thumb code */
	if ((code_word(code, 0) & 0xfffff000) != 0xe28fc000)
		return jump_if_fixed(decode_jump(code));
	uint32_t slot = (uint32_t)code.address + 8 + rotated_immediate(code_word(code, 0));
	size_t next = 1;
	for (; next < 3 && (code_word(code, next) & 0xfffff000) == 0xe28cc000; next++)
		slot += rotated_immediate(code_word(code, next));
	uint32_t load = code_word(code, next);
	return (load & 0xfffff000) == 0xe5bcf000 ? jump_through(slot + (load & 0xfff)) : NO_JUMP;
}

/* Adds up "sub sp, sp, #amount". */
static uint32_t arm_frame_size(struct code function)
{
	uint32_t total = 0;
	for (size_t i = SLED_WORDS; i < SLED_WORDS + PROLOGUE_SIZE_LIMIT / 4; i++)
		if ((code_word(function, i) & 0xfffff000) == 0xe24dd000)
			total += rotated_immediate(code_word(function, i));
	return total;
}

static const struct compiler_bug bugs[] = {
	{ .effect = "clang cannot put sleds in Thumb code", .flags = { "-marm" } },
	{ .effect = "a function that never returns has no frame, so its callees seem to replace it",
	  .flags = { "-funwind-tables" } },
	{ 0 },
};

const struct arch_ops arch_arm = {
	.name = "ARM",
	.triple = "arm-linux-gnueabihf",
	.cpu_pattern = "@(arm|armv*)",
	.elf_machine = EM_ARM,
	.layout = { .word_size = 4 },
	.reach = REACH_ANYWHERE,
	.bugs = bugs,
	.decode = arm_decode,
	.plan_patch = arm_plan_patch,
	.find_entry = arm_find_entry,
	.decode_stub = arm_decode_stub,
	.frame_size = arm_frame_size,
};
