/* The part of port.h that is the same on every CPU whose calls leave the return address in a
 * register. */
#include "arch/common/instructions.h"
#include "arch/port.h"
#include "format/slot.h"

_Static_assert(offsetof(struct registers, flags) == (size_t)REGISTERS_FLAGS &&
		       offsetof(struct registers, resume) == (size_t)REGISTERS_RESUME &&
		       sizeof(struct registers) == (size_t)REGISTERS_SIZE,
	       "the trampolines know this");

/* Some ABIs have a callee save its return address in this much of its caller's frame. */
#ifndef TARGET_LINKAGE_SIZE
#define TARGET_LINKAGE_SIZE 0
#endif

/* Some ABIs save the return address within this distance of the top of the callee's frame. */
#ifndef TARGET_RETURN_ADDRESS_WITHIN
#define TARGET_RETURN_ADDRESS_WITHIN UINTPTR_MAX
#endif

/* How far above the stack pointer DWARF takes a callee's frame to start. */
#ifndef TARGET_FRAME_BIAS
#define TARGET_FRAME_BIAS 0
#endif

enum { LONGEST_JUMP = 8, SEARCHED_STACK_LIMIT = 16384 };

/* A port that has CPU features to detect defines its own. */
__attribute__((weak)) void port_start(void)
{
}

/* So does one that has a calling convention. */
__attribute__((weak)) bool port_read_vector(unsigned number, bool high, uint64_t *out)
{
	(void)number, (void)high;
	*out = 0;
	return false;
}

#ifndef TARGET_HAS_FAST_PATH
void port_probe(unsigned calls, bool coarse)
{
	(void)coarse;
	while (calls--)
		port_empty_function(trampoline_general);
}
#endif

uint32_t port_tag(const struct registers *registers)
{
	uint32_t tag;
	__builtin_memcpy(&tag, registers->tag, sizeof tag);
	return tag;
}

uintptr_t port_sled_key(const struct registers *registers)
{
	return (uintptr_t)registers->sled;
}

/* The stack pointer to record: one word lower, as if the call had pushed its return address.
 * Otherwise a stack's first function, which starts at its very end, would seem to be outside it. */
static uintptr_t frame_mark(uintptr_t stack_pointer)
{
	return stack_pointer + TARGET_FRAME_BIAS - sizeof(void *);
}

uintptr_t port_stack_pointer(const struct registers *registers)
{
	return frame_mark(registers->general[TARGET_STACK_POINTER]);
}

uintptr_t port_context_stack_pointer(const ucontext_t *context)
{
	return frame_mark((uintptr_t)TARGET_CONTEXT_STACK_POINTER(context->uc_mcontext));
}

uintptr_t port_first_argument(const struct registers *registers)
{
	return registers->general[TARGET_FIRST_ARGUMENT];
}

uintptr_t port_return_address(const struct registers *registers)
{
	return registers->general[TARGET_LINK_REGISTER];
}

void port_event_arguments(const struct registers *registers, enum sled_kind kind, uintptr_t out[3])
{
	(void)kind;
	for (size_t i = 0; i < 3; i++)
		out[i] = registers->general[TARGET_FIRST_ARGUMENT + i];
}

struct jump port_tail_jump(const struct registers *registers)
{
	struct code code = { registers->sled, PATCH_SIZE_LIMIT + LONGEST_JUMP,
			     (uintptr_t)registers->sled };
	struct sled_shape shape = { .kind = SLED_TAIL };
	TARGET_OPS.decode(code, SLED_TAIL, &shape);
	if (shape.jump.kind != JUMP_COMPUTED)
		return shape.jump;
	return jump_to(registers->general[shape.jump.target]);
}

/* An open call that has made another has saved its return address on the stack, perhaps signed. */
bool port_call_is_over(const struct registers *registers, uintptr_t sp, uintptr_t return_address)
{
	uintptr_t high = sp - frame_mark(0) + TARGET_LINKAGE_SIZE;
	uintptr_t size =
		MIN(high - registers->general[TARGET_STACK_POINTER], TARGET_RETURN_ADDRESS_WITHIN);
	if (size > SEARCHED_STACK_LIMIT)
		return false;
	for (uintptr_t at = high - size; at < high; at += sizeof(void *))
		if (!((*(const uintptr_t *)at ^ return_address) & SLOT_FIELD_MASK))
			return false;
	return true;
}
