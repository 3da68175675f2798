#include "arch/s390x/sleds.h"

#include <elf.h>

enum { J = 0xa7f4, JNOP = 0xa704, LLILF_R1 = 0xc01f, LLILF_R2 = 0xc02f, BRASL_R0 = 0xc005 };
enum { ENTRY_BODY = 6, EXIT_BODY = 2, AGHI_SP = 0xa7fb, AGFI_SP = 0xc2f8 };

static bool is_written(struct code code, size_t body)
{
	return s390_load(code, body, 2) == LLILF_R1 &&
	       s390_load(code, body + S390_LONG_SIZE, 2) == BRASL_R0;
}

static bool s390_find_entry(struct code code, bool *on)
{
	uint32_t head = s390_load(code, 0, 2);
	bool written = is_written(code, ENTRY_BODY);
	*on = written && head == JNOP;
	return code.size >= S390_ENTRY_SIZE && s390_load(code, 2, 2) == S390_ENTRY_SIZE / 2 &&
	       (*on || (head == J && (written || s390_load(code, 6, 2) == LLILF_R2)));
}

static bool s390_decode(struct code code, enum sled_kind map_kind, struct sled_shape *out)
{
	uint32_t head = s390_load(code, 0, 2);
	bool on;
	*out = (struct sled_shape){ .kind = map_kind };
	if (map_kind != SLED_EXIT)
		return sled_is_entry(map_kind) && s390_find_entry(code, &on);
	return code.size >= S390_EXIT_SIZE &&
	       (is_written(code, EXIT_BODY)
			? head == S390_BR_R14 || head == S390_NOPR
			: head == S390_BR_R14 && s390_load(code, 6, 2) == LLILF_R2);
}

static void s390_plan_patch(struct code code, const struct sled_shape *shape, uint32_t tag,
			    uint64_t trampoline, struct patch *out)
{
	bool is_exit = shape->kind == SLED_EXIT;
	size_t body = is_exit ? EXIT_BODY : ENTRY_BODY, call = body + S390_LONG_SIZE;
	patch_begin(code, is_exit ? S390_EXIT_SIZE : S390_ENTRY_SIZE, out);
	out->head_size = 2;
	s390_store_halfword(out->off, is_exit ? S390_BR_R14 : J);
	s390_store_halfword(out->on, is_exit ? S390_NOPR : JNOP);
	s390_store_long(out->on + body, LLILF_R1, tag);
	s390_store_long(out->on + call, BRASL_R0, s390_distance(code.address + call, trampoline));
	if (is_exit)
		s390_store_halfword(out->on + call + S390_LONG_SIZE, S390_BR_R14);
}

static struct jump s390_decode_stub(struct code code)
{
	return s390_branch_target(code, S390_JG);
}

/* Finds the first addition to r15. An opcode's top two bits give the instruction's size. */
static uint32_t s390_frame_size(struct code function)
{
	static const uint8_t sizes[] = { 2, 4, 4, 6 };
	for (size_t at = S390_ENTRY_SIZE; at < S390_ENTRY_SIZE + PROLOGUE_SIZE_LIMIT;) {
		uint32_t opcode = s390_load(function, at, 2);
		if (opcode == AGHI_SP || opcode == AGFI_SP) {
			unsigned size = opcode == AGHI_SP ? 2 : 4;
			int64_t change =
				(int64_t)sign_extend(s390_load(function, at + 2, size), 8 * size);
			return change < 0 ? (uint32_t)-change : 0;
		}
		at += sizes[opcode >> 14];
	}
	return 0;
}

static bool entry_is_displaced(const struct sled *sleds, size_t count)
{
	(void)count;
	return sled_is_entry(sleds->kind) && sleds->address != sleds->function;
}

/* A lost tail call cannot be detected, but a displaced entry shows that neither bug was avoided. */
static const struct compiler_bug bugs[] = {
	{ .effect = "clang moves code ahead of entry sleds, and such functions cannot be traced",
	  .flags = { "-mllvm", "-enable-post-misched=false" },
	  .shows_in = entry_is_displaced },
	{ .effect = "clang turns a tail call into a plain return, so results may be wrong",
	  .flags = { "-fno-optimize-sibling-calls" },
	  .shows_in = entry_is_displaced },
	{ 0 },
};

const struct arch_ops arch_s390x = {
	.name = "s390x",
	.triple = "s390x-linux-gnu",
	.cpu_pattern = "@(s390x|systemz)",
	.elf_machine = EM_S390,
	.layout = { .word_size = 8, .big_endian = true },
	.reach = S390_REACH,
	.entry_must_lead = true,
	.bugs = bugs,
	.decode = s390_decode,
	.plan_patch = s390_plan_patch,
	.find_entry = s390_find_entry,
	.decode_stub = s390_decode_stub,
	.frame_size = s390_frame_size,
};
