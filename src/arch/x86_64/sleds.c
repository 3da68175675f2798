#include "arch/x86_64/sleds.h"

#include <elf.h>

#include "arch/common/instructions.h"

enum {
	OP_JMP8 = 0xeb,
	OP_JMP32 = 0xe9,
	OP_CALL = 0xe8,
	OP_RET = 0xc3,
	OP_TEST = 0xa9,
	OP_NOP = 0x90,
	OP_GROUP5 = 0xff,
	REX_W = 0x48,
};

#define LOWER_RSP 0x24648d48 /* lea disp8(%rsp), %rsp */
#define NOP5 0x00441f0f      /* with two free bytes at its end */
#define ENDBR64 0xfa1e0ff3

static struct code skip_endbr(struct code code)
{
	return code.size >= 4 && load_le32(code.bytes) == ENDBR64 ? code_skip(code, 4) : code;
}

/* Where an instruction of `size` bytes that ends in a displacement of `width` points. */
static struct jump relative(enum jump_kind kind, struct code code, size_t size, size_t width)
{
	if (code.size < size)
		return NO_JUMP;
	const uint8_t *field = code.bytes + size - width;
	int64_t displacement = width == 1 ? (int8_t)*field : (int32_t)load_le32(field);
	return (struct jump){ kind, false, code.address + size + (uint64_t)displacement };
}

static bool is_jump_prefix(uint8_t byte)
{
	/* REX, bnd, notrack, and the segment that assemblers use as padding. */
	return (byte & 0xf0) == 0x40 || byte == 0xf2 || byte == 0x3e || byte == 0x2e;
}

static struct jump decode_jump(struct code code)
{
	struct jump jump = { JUMP_NONE, false, 0 };
	while (code.size && is_jump_prefix(code.bytes[0]))
		code = code_skip(code, 1);
	if (code.size < 2)
		return jump;
	uint8_t first = code.bytes[0], second = code.bytes[1];
	if (first == OP_JMP32)
		return relative(JUMP_DIRECT, code, 5, 4);
	if (first == OP_JMP8)
		return relative(JUMP_DIRECT, code, 2, 1);
	if (first == OP_GROUP5 && second == 0x25)
		return relative(JUMP_SLOT, code, 6, 4);
	if (first == OP_GROUP5 && (second >> 3 & 7) == 4)
		return (struct jump){ JUMP_COMPUTED, false, 0 };
	if ((first & 0xf0) == 0x70)
		jump = relative(JUMP_DIRECT, code, 2, 1);
	else if (first == 0x0f && (second & 0xf0) == 0x80)
		jump = relative(JUMP_DIRECT, code, 6, 4);
	jump.conditional = jump.kind != JUMP_NONE;
	return jump;
}

static bool is_on(struct code code)
{
	return code.size >= X86_SLED_SIZE && code.bytes[6] == OP_CALL &&
	       ((code.bytes[0] == REX_W && code.bytes[1] == OP_TEST) ||
		(code.bytes[0] == OP_JMP8 && code.bytes[1] == 4));
}

static bool is_skipped(struct code code, size_t size)
{
	return code.size >= size && code.bytes[0] == OP_JMP8 && code.bytes[1] == size - 2;
}

/* The size of the nop that the code starts with, or 0. The CPU tuning decides which are used. */
static size_t nop_size(struct code code)
{
	size_t at = 0;
	while (at < code.size && (code.bytes[at] == 0x66 || code.bytes[at] == 0x2e))
		at++;
	if (at < code.size && code.bytes[at] == OP_NOP)
		return at + 1;
	if (at + 3 > code.size || load_le16(code.bytes + at) != 0x1f0f)
		return 0;
	unsigned mode = code.bytes[at + 2] >> 6;
	bool has_index = (code.bytes[at + 2] & 7) == 4;
	return at + 3 + has_index + (mode == 2 ? 4 : mode);
}

/* Whether only nops follow a sled's head, so that no code of the program's is overwritten. */
static bool is_blank(struct code code, size_t head_size)
{
	size_t at = head_size;
	for (size_t size; at < X86_SLED_SIZE && (size = nop_size(code_skip(code, at)));)
		at += size;
	return at == X86_SLED_SIZE;
}

/* Turning a sled off leaves the rest of its patch in place, with LLVM's runtime too. */
static bool is_exit_sled(struct code code)
{
	enum { LLVM_MOV_R10D = 0xba };
	const uint8_t *bytes = code.bytes;
	if (bytes[5] == OP_CALL && bytes[X86_SLED_SIZE - 1] == OP_RET)
		return bytes[0] == OP_RET || bytes[0] == OP_TEST;
	return bytes[0] == OP_RET &&
	       (is_blank(code, 1) || (bytes[1] == LLVM_MOV_R10D && bytes[6] == OP_JMP32));
}

static bool is_entry_sled(struct code code)
{
	return is_on(code) ||
	       (is_skipped(code, X86_SLED_SIZE) && (code.bytes[6] == OP_CALL || is_blank(code, 2)));
}

static size_t event_size(enum sled_kind kind)
{
	return kind == SLED_CUSTOM ? X86_CUSTOM_SIZE : X86_TYPED_SIZE;
}

/* After the head, each argument takes a push and a move, or as many bytes of nop. */
static size_t event_call_offset(enum sled_kind kind)
{
	return 2 + (kind == SLED_CUSTOM ? 2 : 3) * 4;
}

static bool is_rewritten_event(struct code code)
{
	return load_le32(code.bytes + 2) == LOWER_RSP;
}

/* Packs the numbers of the registers that hold an event's arguments, four bits each. The compiler
 * moves them into place one after the other, ignoring that they may overlap. */
static uint16_t event_sources(struct code code, enum sled_kind kind)
{
	enum { RDX = 2, RSI = 6, RDI = 7, OP_PUSH = 0x50, OP_MOV = 0x89 };
	if (is_rewritten_event(code))
		return load_le16(code.bytes + X86_EVENT_RETURN + X86_EVENT_SOURCES_AFTER_RETURN);
	unsigned sources[] = { RDI, RSI, RDX };
	for (const uint8_t *at = code.bytes + 2; at < code.bytes + event_call_offset(kind);) {
		if ((*at & 0xf8) == OP_PUSH) {
			at++;
		} else if (at[1] == OP_MOV) {
			unsigned to = at[2] & 7;
			sources[to == RDI   ? 0
				: to == RSI ? 1
					    : 2] = (at[0] & 4U) << 1 | (at[2] >> 3 & 7);
			at += 3;
		} else {
			at += 4; /* a nop */
		}
	}
	return (uint16_t)(sources[0] | sources[1] << 4 | sources[2] << 8);
}

static bool x86_decode(struct code code, enum sled_kind map_kind, struct sled_shape *out)
{
	*out = (struct sled_shape){ .kind = map_kind };
	if (code.size < X86_SLED_SIZE)
		return false;
	switch (map_kind) {
	case SLED_EXIT:
		return is_exit_sled(code);
	case SLED_CUSTOM:
	case SLED_TYPED:
		return code.size >= event_size(map_kind) &&
		       (is_rewritten_event(code) ||
			code.bytes[event_call_offset(map_kind)] == OP_CALL) &&
		       (is_skipped(code, event_size(map_kind)) || code.bytes[1] == OP_NOP);
	case SLED_TAIL:
		out->jump = decode_jump(code_skip(code, X86_SLED_SIZE));
		/* fall through */
	case SLED_ENTRY:
	case SLED_ENTRY_ARGUMENT:
		return code.address % 2 == 0 && is_entry_sled(code);
	default:
		return false;
	}
}

static void plan_call(uint64_t sled, size_t offset, uint64_t target, struct patch *patch)
{
	patch->on[offset] = OP_CALL;
	store_le32(&patch->on[offset + 1], (uint32_t)(target - (sled + offset + X86_CALL_SIZE)));
}

static void x86_plan_patch(struct code code, const struct sled_shape *shape, uint32_t tag,
			   uint64_t trampoline, struct patch *out)
{
	if (shape->kind == SLED_CUSTOM || shape->kind == SLED_TYPED) {
		uint8_t size = (uint8_t)event_size(shape->kind);
		*out = (struct patch){ { 0x66, OP_NOP }, { OP_JMP8, size - 2 }, size, 2 };
		uint16_t sources = event_sources(code, shape->kind);
		uint8_t *after = &out->on[X86_EVENT_RETURN];
		store_le32(&out->on[2], LOWER_RSP);
		out->on[6] = (uint8_t)-X86_RED_ZONE;
		plan_call(code.address, X86_EVENT_RETURN - X86_CALL_SIZE, trampoline, out);
		store_le32(after, NOP5);
		store_le32(after + 5, NOP5);
		after[X86_EVENT_SOURCES_AFTER_RETURN] = (uint8_t)sources;
		after[X86_EVENT_SOURCES_AFTER_RETURN + 1] = (uint8_t)(sources >> 8);
		return;
	}
	if (shape->kind == SLED_EXIT) {
		*out = (struct patch){ { OP_TEST }, { OP_RET }, X86_SLED_SIZE, 1 };
		out->on[X86_SLED_SIZE - 1] = OP_RET;
	} else if (shape->jump.conditional) {
		*out = (struct patch){ { OP_JMP8, 4 }, { OP_JMP8, 9 }, X86_SLED_SIZE, 2 };
	} else {
		*out = (struct patch){ { REX_W, OP_TEST }, { OP_JMP8, 9 }, X86_SLED_SIZE, 2 };
	}
	store_le32(&out->on[out->head_size], tag);
	plan_call(code.address, out->head_size + sizeof tag, trampoline, out);
}

static bool x86_find_entry(struct code function, bool *on)
{
	struct code code = skip_endbr(function);
	if (code.address % 2 && code.size && code.bytes[0] == OP_NOP)
		code = code_skip(code, 1);
	*on = is_on(code);
	return *on || is_skipped(code, X86_SLED_SIZE);
}

static struct jump x86_decode_stub(struct code code)
{
	enum { MOV_R11D = 0xbb41, MOV_SIZE = 6 };
	code = skip_endbr(code);
	/* mold's stubs load the symbol's index first, and then jump through its slot. */
	if (code.size > MOV_SIZE && load_le16(code.bytes) == MOV_R11D &&
	    decode_jump(code_skip(code, MOV_SIZE)).kind == JUMP_SLOT)
		code = code_skip(code, MOV_SIZE);
	return jump_if_fixed(decode_jump(code));
}

/* Looks for "sub $imm32, %rsp", or for the "sub $imm32, %r11" of a stack probe loop. */
static uint32_t x86_frame_size(struct code function)
{
	uint32_t total = 0;
	for (size_t at = 0; at < PROLOGUE_SIZE_LIMIT && at + 7 <= function.size; at++) {
		uint32_t opcode = load_le32(function.bytes + at) & 0xffffff;
		uint32_t amount = load_le32(function.bytes + at + 3);
		if ((opcode == 0xec8148 || opcode == 0xeb8149) && amount < 1 << 28)
			total += amount;
	}
	return total;
}

/* Tries every offset, since instructions have no fixed starts. */
static void x86_scan(struct code code, bool fixed_address, reference_visitor *visit, void *context)
{
	const uint8_t *bytes = code.bytes;
	for (size_t at = 1; at < code.size; at++) {
		uint8_t before = bytes[at - 1], earlier = at > 1 ? bytes[at - 2] : 0;
		uint64_t from = code.address + at - 1;
		if (before == 0xeb || (before & 0xf0) == 0x70)
			visit(context, REFERENCE_JUMP, from,
			      from + 2 + (uint64_t)(int8_t)bytes[at]);
		if (before == 0xff && (bytes[at] >> 3 & 7) == 4)
			visit(context, REFERENCE_INDIRECT_JUMP, from, 0);
		if (at + 4 > code.size)
			continue;
		uint32_t field = load_le32(bytes + at);
		uint64_t relative = from + 5 + (uint64_t)(int32_t)field;
		if (before == 0xe9 || (earlier == 0x0f && (before & 0xf0) == 0x80))
			visit(context, REFERENCE_JUMP, from, relative);
		else if (earlier == 0x8d && (before & 0xc7) == 5) /* lea */
			visit(context, REFERENCE_ADDRESS, from, relative);
		if (fixed_address)
			visit(context, REFERENCE_ADDRESS, from, field);
	}
}

static void x86_relocate(uint8_t *field, unsigned kind, int64_t change)
{
	(void)kind;
	store_le32(field, load_le32(field) + (uint32_t)change);
}

const struct arch_ops arch_x86_64 = {
	.name = "x86-64",
	.triple = "x86_64-linux-gnu",
	.cpu_pattern = "@(x86_64|amd64)",
	.elf_machine = EM_X86_64,
	.layout = { .word_size = 8 },
	.reach = INT32_MAX,
	.decode = x86_decode,
	.plan_patch = x86_plan_patch,
	.find_entry = x86_find_entry,
	.decode_stub = x86_decode_stub,
	.frame_size = x86_frame_size,
	.scan = x86_scan,
	.relocate = x86_relocate,
	.site_origin = X86_SLED_SIZE,
};
