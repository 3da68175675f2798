/* The runtime's AArch64 port: finds the sled that called a trampoline, and writes the jumps for
 * islands and hooks. common/link_register.c has the rest of arch/port.h. */
#include "arch/port.h"

#include <sys/mman.h>

#include "arch/aarch64/sleds.h"
#include "arch/common/capabilities.h"
#include "arch/returns.h"

#define PUSH_X16 0xf81f0ff0
#define LOAD_X16_FROM(offset) (0x58000010 | (offset) << 3)
#define BR_X16 0xd61f0200
#define PUSH_FRAME 0xa9bf7bfd
#define SET_FRAME_POINTER 0x910003fd
#define POP_FRAME 0xa8c17bfd

enum { X16 = 16, X17 = 17, MOVE_FROM_X0 = 0x2a0003e0 };

bool a64_has_sve;
static bool has_bti;

void port_start(void)
{
	a64_has_sve = __getauxval(AT_HWCAP) & HWCAP_SVE;
	has_bti = __getauxval(AT_HWCAP2) & HWCAP2_BTI;
}

int a64_code_guard(uint32_t property, uint32_t value)
{
	bool marked = property == GNU_PROPERTY_AARCH64_FEATURE_1_AND &&
		      value & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
	return marked && has_bti ? PROT_BTI : 0;
}

void port_hit(struct registers *registers)
{
	uintptr_t *general = registers->general;
	registers->tag = registers->resume - A64_TAG_BEFORE_RETURN;
	registers->sled = registers->resume - A64_SLED_SIZE;
	general[TARGET_LINK_REGISTER] = general[X17];
	if (load_le32(registers->resume) == A64_RELOAD_SCRATCH &&
	    load_le32(registers->resume - 12) == A64_SPILL_SCRATCH) {
		const uintptr_t *spilled = (const uintptr_t *)general[TARGET_STACK_POINTER];
		general[X16] = spilled[0];
		general[X17] = spilled[1];
		general[TARGET_STACK_POINTER] += A64_SPILL_SIZE;
		registers->sled += 4;
	}
	sled_hit(registers);
}

bool port_read_vector(unsigned number, bool high, uint64_t *out)
{
#define READ_VECTOR(n)                                                                             \
	case n:                                                                                    \
		__asm__ volatile(".arch_extension simd; mov %0, v" #n ".d[0]; mov %1, v" #n        \
				 ".d[1]"                                                           \
				 : "=r"(halves[0]), "=r"(halves[1]));                              \
		break
	uint64_t halves[2];
	switch (number) {
		READ_VECTOR(0);
		READ_VECTOR(1);
		READ_VECTOR(2);
		READ_VECTOR(3);
		READ_VECTOR(4);
		READ_VECTOR(5);
		READ_VECTOR(6);
		READ_VECTOR(7);
	default:
		return false;
	}
	*out = halves[high];
	return true;
}

/* Looks for "mov xN, x30", or for the "xpaclri" that strips the signature from x30 first. */
bool port_reads_return_address(struct code function)
{
	for (size_t i = 0; i < function.size / 4; i++) {
		uint32_t word = code_word(function, i);
		bool on;
		/* A patched sled has such a move, and belongs to the next function. */
		if (i && arch_aarch64.find_entry(code_skip(function, 4 * i), &on))
			break;
		if (word == 0xd50320ff || (word & ~31U) == 0xaa1e03e0)
			return true;
		if (word == A64_RET)
			break;
	}
	return false;
}

/* The sled pushes the argument registers and then fills them one after the other, so a move can
 * read a register that an earlier move has overwritten. The pushed copy is the true value. The
 * sled pops them all again, so the repair does not outlast it. */
static void repair_arguments(struct registers *registers, size_t count)
{
	const uintptr_t *pushed = (const uintptr_t *)registers->general[TARGET_STACK_POINTER];
	const uint8_t *moves = registers->resume - 4 * (count + 1);
	registers->sled = moves;
	for (size_t i = 0; i < count; i++) {
		uint32_t move = load_le32(moves + 4 * i), source = bit_field(move, 16, 5);
		if ((move & 0x7fe0ffe0) == MOVE_FROM_X0 && source < count)
			registers->general[i] = pushed[source];
	}
}

void a64_hit_custom(struct registers *registers)
{
	repair_arguments(registers, 2);
	sled_hit_custom(registers);
}

void a64_hit_typed(struct registers *registers)
{
	repair_arguments(registers, 3);
	sled_hit_typed(registers);
}

struct jump port_call_before(struct code code)
{
	return a64_branch_target(code_skip(code, PORT_CALL_SIZE - 4), A64_BL);
}

/* At an event sled, x16 may be in use. */
void port_write_jump(uint8_t *to, void (*target)(void))
{
	bool is_event = target == trampoline_custom || target == trampoline_typed;
	if (is_event)
		STORE_WORDS(to, PUSH_X16, LOAD_X16_FROM(12), BR_X16);
	else
		STORE_WORDS(to, LOAD_X16_FROM(16), BR_X16);
	store_le64(to + 16, (uintptr_t)target - (is_event ? A64_FAR_ENTRY : 0));
}

void port_flush_code(const uint8_t *start, size_t size)
{
	__builtin___clear_cache((char *)start, (char *)start + size);
}

/* Hints include landing pads, signing and a static probe's nop. */
static bool does_nothing(uint32_t word)
{
	return a64_is_hint(word) || word == PUSH_FRAME || word == SET_FRAME_POINTER ||
	       word == POP_FRAME;
}

/* Another build of the runtime was attached before, and has been turned off. */
static bool is_old_hook(struct code code)
{
	struct jump jump = a64_branch_target(code, A64_B);
	return jump.kind == JUMP_DIRECT &&
	       load_le32((const uint8_t *)(uintptr_t)jump.target) == LOAD_X16_FROM(16);
}

/* The jump replaces the return, so a thread that is stopped inside the function comes to no harm.
 * A return that authenticates cannot be replaced, and then the signing is. */
bool port_plan_hook(struct code function, uintptr_t target, struct patch *out)
{
	size_t at = 0;
	while (does_nothing(code_word(function, at)))
		at++;
	if (a64_returns_signed(code_word(function, at)))
		at = code_word(function, 0) == A64_BTI_C;
	else if (code_word(function, at) != A64_RET && !is_old_hook(code_skip(function, 4 * at)))
		return false;
	patch_begin(function, 4 * at + 4, out);
	store_le32(out->on + 4 * at, a64_branch(A64_B, function.address + 4 * at, target));
	return true;
}
