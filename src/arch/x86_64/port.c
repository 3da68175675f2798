/* The runtime's x86-64 port: reads what a trampoline has saved and the code around the sled, and
 * writes the jumps for islands and hooks. */
#include "arch/port.h"

#include "arch/common/instructions.h"
#include "arch/returns.h"
#include "arch/x86_64/sleds.h"

enum { RSP = 4, RDI = 7 };
enum { CARRY = 1 << 0, PARITY = 1 << 2, ZERO = 1 << 6, SIGN = 1 << 7, OVERFLOW = 1 << 11 };

#define ISLAND_JUMP UINT64_C(0xcccc0000000225ff) /* jmp *2(%rip) */

bool x86_has_xsave, x86_has_avx512, x86_shows_parts_in_use;

void port_start(void)
{
	unsigned eax, ebx, ecx, edx;
	x86_has_xsave = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE;
	if (!x86_has_xsave)
		return;
	enum { PART_AVX = 1 << 2, PART_AVX512 = 1 << 7, XGETBV_IN_USE = 1 << 2 };
	unsigned parts;
	__asm__("xgetbv" : "=a"(parts), "=d"(edx) : "c"(0));
	x86_has_avx512 = parts & PART_AVX512;
	bool has_wide_masks = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_AVX512BW;
	x86_shows_parts_in_use = parts & PART_AVX && (!x86_has_avx512 || has_wide_masks) &&
				 __get_cpuid_count(13, 1, &eax, &ebx, &ecx, &edx) &&
				 eax & XGETBV_IN_USE;
}

uint32_t port_tag(const struct registers *registers)
{
	return load_le32(registers->resume - X86_TAG_BEFORE_RETURN);
}

uintptr_t port_sled_key(const struct registers *registers)
{
	return (uintptr_t)registers->resume;
}

uintptr_t port_stack_pointer(const struct registers *registers)
{
	return registers->general[RSP];
}

uintptr_t port_first_argument(const struct registers *registers)
{
	return registers->general[RDI];
}

/* Loading from an empty stack would raise an exception that the program could see. */
static bool read_x87_top(uint64_t halves[2])
{
	enum { CLASS = 0x4500, EMPTY = 0x4100 };
	uint16_t status;
	__asm__ volatile("fxam; fnstsw %0" : "=a"(status));
	if ((status & CLASS) == EMPTY)
		return false;
	__asm__ volatile("fld %%st(0); fstpt (%0)" : : "r"(halves) : "memory");
	return true;
}

bool port_read_vector(unsigned number, bool high, uint64_t *out)
{
#define READ_VECTOR(n)                                                                             \
	case n:                                                                                    \
		__asm__ volatile("movups %%xmm" #n ", %0" : "=m"(halves));                         \
		break
	uint64_t halves[2] = { 0, 0 };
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
		if (number != X86_X87_TOP || !read_x87_top(halves))
			return false;
	}
	*out = halves[high];
	return true;
}

uintptr_t port_return_address(const struct registers *registers)
{
	return *(const uintptr_t *)registers->general[RSP];
}

bool port_call_is_over(const struct registers *registers, uintptr_t sp, uintptr_t return_address)
{
	(void)registers;
	return *(const uintptr_t *)sp != return_address;
}

struct jump port_call_before(struct code code)
{
	const uint8_t *call = code.bytes + PORT_CALL_SIZE - X86_CALL_SIZE;
	if (code.size < PORT_CALL_SIZE || *call != 0xe8)
		return NO_JUMP;
	int64_t displacement = (int32_t)load_le32(call + 1);
	return jump_to(code.address + PORT_CALL_SIZE + (uint64_t)displacement);
}

void port_event_arguments(const struct registers *registers, enum sled_kind kind, uintptr_t out[3])
{
	unsigned sources = load_le16(registers->resume + X86_EVENT_SOURCES_AFTER_RETURN);
	(void)kind;
	for (size_t i = 0; i < 3; i++, sources >>= 4)
		out[i] = registers->general[sources & 15] +
			 ((sources & 15) == RSP ? X86_RED_ZONE : 0);
}

static bool condition_holds(unsigned condition, uint64_t flags)
{
	bool less = !(flags & SIGN) != !(flags & OVERFLOW);
	const bool tests[] = {
		flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
		flags & SIGN,     flags & PARITY, less,         less || flags & ZERO
	};
	return tests[condition >> 1] != (condition & 1);
}

/* Evaluates the operand of "jmp *operand". */
static struct jump computed_jump(const struct registers *registers, const uint8_t *at)
{
	unsigned rex = 0;
	for (; *at != 0xff; at++)
		rex = (*at & 0xf0) == 0x40 ? *at : 0;
	unsigned mode = at[1] >> 6, base = at[1] & 7, high_base = (rex & 1) << 3;
	at += 2;
	if (mode == 3)
		return jump_to(registers->general[high_base | base]);
	uint64_t address = 0;
	if (base == RSP) {
		unsigned index = (rex & 2) << 2 | (*at >> 3 & 7);
		address = index == RSP ? 0 : registers->general[index] << (*at >> 6);
		base = *at++ & 7;
	}
	bool has_base = mode || base != 5;
	if (has_base)
		address += registers->general[high_base | base];
	if (mode == 1)
		address += (uint64_t)(int8_t)*at;
	else if (mode == 2 || !has_base)
		address += (uint64_t)(int32_t)load_le32(at);
	return jump_through(address);
}

struct jump port_tail_jump(const struct registers *registers)
{
	enum { LONGEST_INSTRUCTION = 15 };
	const uint8_t *jump = registers->resume, *sled = jump - X86_SLED_SIZE;
	/* The usual forms, without the decoder's cost. */
	if (*jump == 0xe9)
		return jump_to((uintptr_t)jump + 5 + (uint64_t)(int32_t)load_le32(jump + 1));
	const uint8_t *opcode = jump + ((*jump & 0xf0) == 0x40);
	if (opcode[0] == 0xff && opcode[1] != 0x25)
		return computed_jump(registers, jump);
	struct sled_shape shape;
	arch_x86_64.decode(
		(struct code){ sled, X86_SLED_SIZE + LONGEST_INSTRUCTION, (uintptr_t)sled },
		SLED_TAIL, &shape);
	if (shape.jump.kind == JUMP_COMPUTED)
		return computed_jump(registers, jump);
	if (shape.jump.conditional) {
		while (*jump == 0x2e || *jump == 0x3e || *jump == 0x0f)
			jump++;
		if (!condition_holds(*jump & 15, registers->flags))
			shape.jump.kind = JUMP_NONE;
	}
	return shape.jump;
}

/* Adds up the prologue's pushes and its "sub $size, %rsp". */
static uint32_t frame_height(struct code code, bool *has_frame_pointer)
{
	uint32_t height = 0;
	for (size_t at = 0; at + 7 <= MIN(code.size, PROLOGUE_SIZE_LIMIT); at++) {
		uint32_t word = load_le32(code.bytes + at), opcode = word & 0xffffff;
		if (opcode == 0xec8348 || opcode == 0xec8148)
			return height +
			       (opcode == 0xec8348 ? word >> 24 : load_le32(code.bytes + at + 3));
		*has_frame_pointer |= opcode == 0xe58948;
		if ((word & 0xfff0) == 0x8940) /* a move between registers may come in between */
			at += 2;
		else if ((word & 0xf8) == 0x50)
			height += 8;
		else if ((word & 0xff) == 0xc3 || (word & 0xff) == 0xe8 || (word & 0xff) == 0xe9)
			break;
	}
	return height;
}

static bool is_padding(const uint8_t *at)
{
	return *at == 0x66 || *at == 0xcc || (uintptr_t)at % 16 == 0 || load_le16(at) == 0x1f0f;
}

/* The size of a function that only sets a few arguments and jumps on, as qsort does; or 0. */
static size_t wrapper_size(struct code function)
{
	enum { WRAPPER_LIMIT = 24, ROOM = 8 };
	for (size_t at = 0; at < WRAPPER_LIMIT && at + ROOM <= function.size; at++) {
		const uint8_t *byte = function.bytes + at;
		size_t size = *byte == 0xe9 ? X86_CALL_SIZE : *byte == 0xeb ? 2 : 0;
		if (size && is_padding(byte + size))
			return at + size;
		if (*byte >> 4 == 7 || (*byte == 0x0f && byte[1] >> 4 == 8)) /* perhaps a branch */
			break;
	}
	return 0;
}

/* Looks for a 64-bit load from just above the frame, up to the first "ret" that padding follows. */
bool port_reads_return_address(struct code function)
{
	bool has_frame_pointer = false;
	size_t wrapper = wrapper_size(function);
	if (wrapper) /* the loop leaves out the last bytes */
		function.size = MIN(function.size, wrapper + 4);
	uint32_t height = frame_height(function, &has_frame_pointer);
	for (const uint8_t *at = function.bytes; at + 8 <= function.bytes + function.size; at++) {
		unsigned form = at[2] & 0xc7;
		bool is_load = (at[0] & 0xfb) == 0x48 && at[1] == 0x8b, by_rsp = at[3] == 0x24;
		if (is_load && ((form == 0x45 && at[3] == 8 && has_frame_pointer) ||
				(form == 0x04 && by_rsp && !height) ||
				(form == 0x44 && by_rsp && at[4] == height) ||
				(form == 0x84 && by_rsp && load_le32(at + 4) == height)))
			return true;
		if (at[0] == 0xc3 && is_padding(at + 1))
			break;
	}
	return false;
}

uintptr_t port_context_stack_pointer(const ucontext_t *context)
{
	return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

void port_write_jump(uint8_t *to, void (*target)(void))
{
	store_le64(to, ISLAND_JUMP);
	store_le64(to + 8, (uintptr_t)target);
}

void port_flush_code(const uint8_t *start, size_t size)
{
	__builtin___clear_cache((char *)start, (char *)start + size);
}

bool port_plan_hook(struct code function, uintptr_t target, struct patch *out)
{
	const uint8_t *bytes = function.bytes;
	bool has_endbr = load_le32(bytes) == 0xfa1e0ff3 && bytes[4] == 0xc3;
	/* Padding up to the next function is nops or breakpoints. */
	bool has_padding = bytes[0] == 0xc3 && (bytes[1] == 0x66 || bytes[1] == 0x0f ||
						bytes[1] == 0x90 || bytes[1] == 0xcc);
	/* Another build of the runtime was attached before, and has been turned off. */
	bool has_hook = bytes[0] == 0xe9 && load_le64(bytes + X86_CALL_SIZE +
						      (int32_t)load_le32(bytes + 1)) == ISLAND_JUMP;
	if (function.address % 16 || !(has_endbr || has_padding || has_hook))
		return false;
	*out = (struct patch){ .on = { 0xe9 }, .size = X86_CALL_SIZE };
	store_le32(&out->on[1], (uint32_t)(target - function.address - X86_CALL_SIZE));
	return true;
}
