#include "arch/aarch64/sleds.h"

#include <elf.h>

#define NOP 0xd503201f
#define KEEP_RETURN_ADDRESS 0xaa1e03f1 /* mov x17, x30 */
#define BR 0xd61f0000
#define REGISTER_N 0x3e0

enum { SLED_WORDS = A64_SLED_SIZE / 4, USUAL_START = 6, SPILLING_START = 4, X16 = 16, X17 = 17 };

struct event_layout {
	uint32_t words, call;
};

static struct event_layout event_layout(enum sled_kind kind)
{
	return kind == SLED_CUSTOM ? (struct event_layout){ 6, 4 } : (struct event_layout){ 9, 6 };
}

static bool is_event(enum sled_kind kind)
{
	return kind == SLED_CUSTOM || kind == SLED_TYPED;
}

static struct code skip_landing_pad(struct code code)
{
	bool is_bti = (code_word(code, 0) & ~0xc0U) == (A64_BTI_C & ~0xc0U);
	return is_bti ? code_skip(code, 4) : code;
}

static struct jump decode_jump(struct code code)
{
	uint32_t word = code_word(code, 0);
	bool authenticates = (word & 0xfefff800) == 0xd61f0800;
	if ((word & ~(uint32_t)REGISTER_N) == BR || authenticates)
		return jump_by_register(bit_field(word, 5, 5));
	return a64_branch_target(code, A64_B);
}

static bool is_sled(struct code code, bool *on)
{
	uint32_t head = code_word(code, 0);
	bool usual = code_word(code, 6) == KEEP_RETURN_ADDRESS;
	bool spilling = code_word(code, 7) == A64_RELOAD_SCRATCH;
	*on = (usual && head == (A64_B | USUAL_START)) ||
	      (spilling && head == (A64_B | SPILLING_START));
	return code.size >= A64_SLED_SIZE && code.address % 4 == 0 &&
	       (*on || (head == (A64_B | SLED_WORDS) && code_word(code, 1) == NOP));
}

static bool a64_decode(struct code code, enum sled_kind map_kind, struct sled_shape *out)
{
	bool on;
	if (!is_event(map_kind))
		return shape_from_jump(map_kind, decode_jump(code_skip(code, A64_SLED_SIZE)),
				       out) &&
		       is_sled(code, &on);
	struct event_layout layout = event_layout(map_kind);
	uint32_t head = code_word(code, 0);
	*out = (struct sled_shape){ .kind = map_kind };
	return code.size / 4 >= layout.words && (head == (A64_B | layout.words) || head == NOP) &&
	       a64_branch_target(code_skip(code, 4 * (size_t)layout.call), A64_BL).kind !=
		       JUMP_NONE;
}

static bool needs_scratch_registers(struct code code, const struct sled_shape *shape)
{
	if (shape->kind != SLED_TAIL || shape->jump.kind == JUMP_DIRECT)
		return false;
	bool is_plain = (code_word(code, SLED_WORDS) & ~(uint32_t)REGISTER_N) == BR;
	return !is_plain || shape->jump.target == X16 || shape->jump.target == X17;
}

static void a64_plan_patch(struct code code, const struct sled_shape *shape, uint32_t tag,
			   uint64_t trampoline, struct patch *out)
{
	if (is_event(shape->kind)) {
		struct event_layout layout = event_layout(shape->kind);
		size_t call = 4 * (size_t)layout.call;
		patch_begin(code, 4 * (size_t)layout.words, out);
		store_le32(out->off, A64_B | layout.words);
		store_le32(out->on, NOP);
		store_le32(out->on + call, a64_branch(A64_BL, code.address + call, trampoline));
		return;
	}
	patch_begin(code, A64_SLED_SIZE, out);
	store_le32(out->off, A64_B | SLED_WORDS);
	if (needs_scratch_registers(code, shape))
		STORE_WORDS(out->on, A64_B | SPILLING_START, NOP, NOP, tag, A64_SPILL_SCRATCH,
			    KEEP_RETURN_ADDRESS, a64_branch(A64_BL, code.address + 24, trampoline),
			    A64_RELOAD_SCRATCH);
	else
		STORE_WORDS(out->on, A64_B | USUAL_START, NOP, NOP, NOP, tag, NOP,
			    KEEP_RETURN_ADDRESS, a64_branch(A64_BL, code.address + 28, trampoline));
}

static bool a64_find_entry(struct code function, bool *on)
{
	return is_sled(skip_landing_pad(function), on);
}

/* A PLT stub loads x17 through x16. A linker's veneer computes x16. */
static struct jump a64_decode_stub(struct code code)
{
	code = skip_landing_pad(code);
	uint32_t first = code_word(code, 0), second = code_word(code, 1);
	if ((first & 0x9f00001f) != (0x90000000 | X16))
		return a64_branch_target(code, A64_B);
	uint64_t pages = sign_extend(bit_field(first, 5, 19) << 2 | bit_field(first, 29, 2), 21);
	uint64_t page = (code.address & ~UINT64_C(0xfff)) + (pages << 12);
	uint64_t offset = bit_field(second, 10, 12);
	if ((second & 0xffc003ff) == 0xf9400211)
		return jump_through(page + offset * 8);
	if ((second & 0xffc003ff) == 0x91000210 && code_word(code, 2) == (BR | X16 << 5))
		return jump_to(page + offset);
	return NO_JUMP;
}

/* Adds up "sub sp, sp, #amount". */
static uint32_t a64_frame_size(struct code function)
{
	uint32_t total = 0;
	for (size_t i = SLED_WORDS; i < SLED_WORDS + PROLOGUE_SIZE_LIMIT / 4; i++) {
		uint32_t word = code_word(function, i);
		if ((word & 0xff8003ff) == 0xd10003ff)
			total += bit_field(word, 10, 12) << 12 * bit_field(word, 22, 1);
	}
	return total;
}

const struct arch_ops arch_aarch64 = {
	.name = "AArch64",
	.triple = "aarch64-linux-gnu",
	.cpu_pattern = "@(aarch64|arm64)",
	.elf_machine = EM_AARCH64,
	.layout = { 8, false },
	.reach = 128 << 20,
	.decode = a64_decode,
	.plan_patch = a64_plan_patch,
	.find_entry = a64_find_entry,
	.decode_stub = a64_decode_stub,
	.frame_size = a64_frame_size,
};
