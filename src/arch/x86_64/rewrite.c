/* Writes x86-64 stubs and detours. Every branch in a stub has a 32-bit distance. */
#include <elf.h>
#include <string.h>

#include "arch/x86_64/decode.h"
#include "arch/x86_64/sleds.h"

enum {
	OP_CALL = 0xe8,
	OP_JMP32 = 0xe9,
	OP_JMP8 = 0xeb,
	OP_RET = 0xc3,
	OP_NOP = 0x90,
	OP_TRAP = 0xcc,
	OP_LEA = 0x8d,
	DISTANCE_SIZE = 4,
};

static void put_bytes(struct snippet *out, const void *bytes, size_t size)
{
	memcpy(out->bytes + out->size, bytes, size);
	out->size += (uint8_t)size;
}

#define PUT(out, ...) put_bytes(out, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

/* Fills the field at `offset` with the distance from the offset `base` to `target`. */
static void refer(struct snippet *out, size_t offset, size_t base, uint64_t target, bool is_branch)
{
	store_le32(out->bytes + offset, (uint32_t)(target - out->address - base));
	out->references[out->reference_count++] =
		(struct snippet_reference){ target, (uint8_t)offset, FIXUP_DISTANCE, is_branch };
}

/* Ends an instruction with the distance to `target`. */
static void put_distance(struct snippet *out, uint64_t target, bool is_branch)
{
	out->size += DISTANCE_SIZE;
	refer(out, out->size - DISTANCE_SIZE, out->size, target, is_branch);
}

static void put_padding(struct snippet *out, size_t size, bool is_run)
{
	memset(out->bytes + out->size, is_run ? OP_NOP : OP_TRAP, size);
	out->size += (uint8_t)size;
}

/* The bytes that clang emits, so that the same code patches both. */
static void put_sled(struct snippet *out, enum sled_kind kind, struct code next)
{
	(void)next;
	if (kind == SLED_EXIT)
		PUT(out, OP_RET, 0x2e, 0x66, 0x0f, 0x1f, 0x84, 0, 0, 2, 0, 0);
	else
		PUT(out, OP_JMP8, X86_SLED_SIZE - 2, 0x66, 0x0f, 0x1f, 0x84, 0, 0, 2, 0, 0);
}

static void put_jump(struct snippet *out, uint64_t target)
{
	PUT(out, OP_JMP32);
	put_distance(out, target, true);
}

static void put_hop(struct snippet *out, uint64_t target)
{
	PUT(out, OP_JMP8, (uint8_t)(target - out->address - out->size - 2));
}

static void put_jump_through(struct snippet *out, uint64_t slot)
{
	PUT(out, 0xff, 0x25);
	put_distance(out, slot, false);
}

static void put_branch(struct snippet *out, unsigned condition, uint64_t target)
{
	PUT(out, 0x0f, (uint8_t)(0x80 | (condition & 15)));
	put_distance(out, target, true);
}

/* Pushes `address` as a call would. It takes a real call, which it then corrects, or else the CPU
 * would mispredict every return further up the stack. */
static void put_return_address(struct snippet *out, uint64_t address)
{
	PUT(out, OP_CALL, 1, 0, 0, 0);
	out->pushed_from = out->size;
	out->pushed = sizeof address;
	PUT(out, OP_TRAP, 0x48, 0x81, 0x04, 0x24); /* addq $distance, (%rsp) */
	refer(out, out->size, out->pushed_from, address, false);
	out->size += DISTANCE_SIZE;
}

static void put_copy(struct snippet *out, struct code code, const ZydisDecodedInstruction *fields)
{
	size_t start = out->size;
	put_bytes(out, code.bytes, fields->length);
	if (x86_is_rip_relative(fields) && fields->mnemonic != ZYDIS_MNEMONIC_NOP)
		refer(out, start + fields->raw.disp.offset, out->size,
		      code.address + fields->length + (uint64_t)fields->raw.disp.value, false);
}

static void put_moved(struct snippet *out, struct code code)
{
	enum { CALL_TO_JUMP = 6 << 3 }; /* flips ModRM's reg field from 2 to 4 */
	ZydisDecodedInstruction fields;
	x86_decode_fields(code, &fields);
	bool is_call = fields.mnemonic == ZYDIS_MNEMONIC_CALL;
	uint64_t end = code.address + fields.length, target = end + fields.raw.imm[0].value.u;
	if (is_call)
		put_return_address(out, end);
	if (!fields.raw.imm[0].is_relative) {
		size_t start = out->size;
		put_copy(out, code, &fields);
		out->bytes[start + fields.raw.modrm.offset] ^= is_call ? CALL_TO_JUMP : 0;
	} else if (is_call || fields.mnemonic == ZYDIS_MNEMONIC_JMP) {
		PUT(out, OP_JMP32);
		put_distance(out, target, !is_call);
	} else {
		put_branch(out, fields.opcode, target);
	}
}

static void put_bound(struct snippet *out, struct code code, uint64_t target, bool in_place)
{
	enum { IDLE_PREFIX = 0x2e };
	ZydisDecodedInstruction fields;
	x86_decode_fields(code, &fields);
	if (fields.mnemonic == ZYDIS_MNEMONIC_MOV) {
		PUT(out, code.bytes[fields.raw.rex.offset], OP_LEA,
		    code.bytes[fields.raw.modrm.offset]);
	} else if (fields.mnemonic == ZYDIS_MNEMONIC_CALL && in_place) {
		for (size_t size = X86_CALL_SIZE; size < fields.length; size++)
			PUT(out, IDLE_PREFIX);
		PUT(out, OP_CALL);
	} else {
		if (fields.mnemonic == ZYDIS_MNEMONIC_CALL)
			put_return_address(out, code.address + fields.length);
		PUT(out, OP_JMP32);
	}
	put_distance(out, target, false);
}

static void put_opposite_branch(struct snippet *out, struct code branch)
{
	ZydisDecodedInstruction fields;
	x86_decode_fields(branch, &fields);
	put_branch(out, fields.opcode ^ 1U, out->address);
}

static void put_return_test(struct snippet *out, uint64_t address, struct code next)
{
	(void)next;
	enum { IF_EQUAL = 4 };
	PUT(out, 0x48, 0x89, 0x44, 0x24, 0xf0); /* mov %rax, -16(%rsp) */
	PUT(out, 0x48, OP_LEA, 0x05);           /* lea address(%rip), %rax */
	put_distance(out, address, false);
	PUT(out, 0x48, 0x39, 0x04, 0x24);       /* cmp %rax, (%rsp) */
	PUT(out, 0x48, 0x8b, 0x44, 0x24, 0xf0); /* mov -16(%rsp), %rax */
	put_branch(out, IF_EQUAL, out->address);
}

static uint64_t table_target(struct code entry, uint64_t base)
{
	return base + (uint64_t)(int32_t)load_le32(entry.bytes);
}

/* CFA = rsp + 8; rip is at CFA - 8 */
#define AFTER_CALL                                                                                 \
	{                                                                                          \
		{ 0x0c, 7, 8, 0x80 | 16, 1 }, 5                                                    \
	}

const struct rewrite_ops rewrite_x86_64 = {
	.arch = &arch_x86_64,
	.jump_size = 5,
	.hop_size = 2,
	.hop_reach = 120,
	.atomic_block = 64,
	.short_branch_reach = 130,
	.sled_alignment = 2,
	.table_entry_size = 4,
	.call_size = 8,
	.dwarf_sp = 7,
	.dwarf_pc = 16,
	.dwarf_return = 16,
	.entry_rules = AFTER_CALL,
	.island_rules = AFTER_CALL,
	.relative_relocation = R_X86_64_RELATIVE,
	.slot_relocations = { R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT },
	.decode = x86_decode_instruction,
	.trace_jump = x86_trace_jump,
	.use_of_load = x86_use_of_load,
	.table_target = table_target,
	.put_padding = put_padding,
	.put_sled = put_sled,
	.put_jump = put_jump,
	.put_hop = put_hop,
	.put_jump_through = put_jump_through,
	.put_moved = put_moved,
	.put_bound = put_bound,
	.put_opposite_branch = put_opposite_branch,
	.put_return_test = put_return_test,
};
