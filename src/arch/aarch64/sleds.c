#include "arch/aarch64/sleds.h"

#include <elf.h>

#define KEEP_RETURN_ADDRESS 0xaa1e03f1 /* mov x17, x30 */
#define REGISTER_N 0x3e0

enum { SLED_WORDS = A64_SLED_SIZE / 4, USUAL_START = 6, SPILLING_START = 4, X16 = 16 };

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

/* Also skips the "autiasp" or "autibsp" with which a stub undoes a landing. */
static struct code skip_landing_pad(struct code code)
{
	uint32_t word = code_word(code, 0);
	return a64_is_landing(word) || (word & ~0xc0U) == A64_SIGN ? code_skip(code, 4) : code;
}

static struct jump decode_jump(struct code code)
{
	uint32_t word = code_word(code, 0);
	bool authenticates = (word & 0xfefff800) == 0xd61f0800;
	if ((word & ~(uint32_t)REGISTER_N) == A64_BR || authenticates)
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
	       (*on || (head == (A64_B | SLED_WORDS) &&
			(code_word(code, 1) == A64_NOP || usual || spilling)));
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
	return code.size / 4 >= layout.words &&
	       (head == (A64_B | layout.words) || head == A64_NOP) &&
	       a64_branch_target(code_skip(code, 4 * (size_t)layout.call), A64_BL).kind !=
		       JUMP_NONE;
}

static void a64_plan_patch(struct code code, const struct sled_shape *shape, uint32_t tag,
			   uint64_t trampoline, struct patch *out)
{
	if (is_event(shape->kind)) {
		struct event_layout layout = event_layout(shape->kind);
		size_t call = 4 * (size_t)layout.call;
		patch_begin(code, 4 * (size_t)layout.words, out);
		store_le32(out->off, A64_B | layout.words);
		store_le32(out->on, A64_NOP);
		store_le32(out->on + call, a64_branch(A64_BL, code.address + call, trampoline));
		return;
	}
	patch_begin(code, A64_SLED_SIZE, out);
	store_le32(out->off, A64_B | SLED_WORDS);
	bool spills = shape->kind == SLED_TAIL && a64_needs_scratch(code_word(code, SLED_WORDS));
	uint64_t call = code.address + (spills ? 24 : 28), relay = code.address + 4;
	if (trampoline - call + A64_REACH >= 2 * (uint64_t)A64_REACH) {
		uint32_t load = a64_load_page(X16, relay, trampoline), jump = A64_BR | X16 << 5;
		/* With a word less, it gets only as far as the start of the island. */
		STORE_WORDS(out->on + 4, load, spills ? jump : a64_add_offset(X16, trampoline),
			    jump);
		trampoline = relay;
	}
	store_le32(out->on, A64_B | (spills ? SPILLING_START : USUAL_START));
	if (spills)
		STORE_WORDS(out->on + 12, tag, A64_SPILL_SCRATCH, KEEP_RETURN_ADDRESS,
			    a64_branch(A64_BL, call, trampoline), A64_RELOAD_SCRATCH);
	else
		STORE_WORDS(out->on + 16, tag, A64_NOP, KEEP_RETURN_ADDRESS,
			    a64_branch(A64_BL, call, trampoline));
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
	if ((first & 0x9f00001f) != (A64_ADRP | X16))
		return a64_branch_target(code, A64_B);
	uint64_t page = a64_page_of(first, code.address);
	uint64_t offset = bit_field(second, 10, 12);
	if ((second & 0xffc003ff) == 0xf9400211)
		return jump_through(page + offset * 8);
	if ((second & 0xffc003ff) == 0x91000210 && code_word(code, 2) == (A64_BR | X16 << 5))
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

/* An image moves by whole pages, so the low bits of an address in its object never change. */
static void a64_relocate(uint8_t *field, unsigned kind, int64_t signed_change)
{
	uint32_t word = load_le32(field), number = bit_field(word, 0, 5);
	uint64_t change = (uint64_t)signed_change;
	if (a64_is_far_branch(word)) {
		word = a64_branch(word & 0xfc000000, 0, 4 * (uint64_t)word + change);
	} else if (a64_conditional_width(word)) {
		word = a64_with_distance(word, 4 * (uint64_t)(word >> 5) + change);
	} else {
		uint64_t address = a64_page_of(word, 0) + change;
		if (kind == A64_FIXUP_ADDRESS) {
			address += bit_field(load_le32(field + 4), 10, 12);
			store_le32(field + 4, a64_add_offset(number, address));
		}
		word = a64_load_page(number, 0, address);
	}
	store_le32(field, word);
}

const struct arch_ops arch_aarch64 = {
	.name = "AArch64",
	.triple = "aarch64-linux-gnu",
	.cpu_pattern = "@(aarch64|arm64)",
	.elf_machine = EM_AARCH64,
	.layout = { .word_size = 8 },
	.reach = A64_REACH,
	.long_reach = UINT32_MAX,
	.decode = a64_decode,
	.plan_patch = a64_plan_patch,
	.find_entry = a64_find_entry,
	.decode_stub = a64_decode_stub,
	.frame_size = a64_frame_size,
	.relocate = a64_relocate,
};
