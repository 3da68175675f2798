/* The AAPCS64 calling convention. Up to four floating-point members of one type go in a vector
 * register each. Any other value of up to 16 bytes goes in general registers, and a larger one is
 * passed by its address. Once a value has not fitted, no more registers of its kind are used. */
#include "arch/convention.h"

#include <elf.h>

#include "arch/aarch64/sleds.h"

enum { PARAMETER_REGISTERS = 8, HOMOGENEOUS_LIMIT = 4, X8 = 8, DWARF_V0 = 64 };

/* How many vector registers the value takes; 0 if it is not homogeneous. */
static uint32_t vector_count(const struct abi_type *type)
{
	const struct abi_scalar *first = type->scalars;
	if (!type->count || type->count > ABI_SCALAR_LIMIT || first->class == SCALAR_INTEGER ||
	    !first->size || first->size > 16 || type->size > HOMOGENEOUS_LIMIT * first->size)
		return 0;
	/* Members of a union overlap, and padding leaves a gap. */
	unsigned present = 0, count = (unsigned)(type->size / first->size);
	for (uint32_t i = 0; i < type->count; i++) {
		const struct abi_scalar *scalar = &type->scalars[i];
		if (scalar->class != first->class || scalar->size != first->size ||
		    scalar->offset >= type->size)
			return 0;
		present |= 1U << scalar->offset / first->size;
	}
	return present == (1U << count) - 1 ? count : 0;
}

static struct place place_by_value(struct abi_state *state, const struct abi_type *type)
{
	uint32_t vectors = vector_count(type), *next = vectors ? &state->vector : &state->general;
	uint32_t count = vectors ? vectors : (uint32_t)align_up(type->size, 8) / 8;
	uint64_t size = vectors ? type->size / vectors : 8;
	if (!vectors && type->alignment >= 16)
		*next += *next % 2;
	if (*next + count > PARAMETER_REGISTERS) {
		*next = PARAMETER_REGISTERS;
		return place_on_stack(state, type->size, MIN(type->alignment, 16));
	}
	struct place place = { 0 };
	for (uint64_t i = 0; i < count; i++)
		place_add(&place, (struct place_part){ vectors ? PART_VECTOR : PART_GENERAL, false,
						       (*next)++, i * size, .size = size });
	return place;
}

static bool is_indirect(const struct abi_type *type)
{
	return type->by_reference || (type->size > 16 && !vector_count(type));
}

static struct place place_parameter(struct abi_state *state, const struct abi_type *type)
{
	if (state->lost)
		return (struct place){ 0 };
	return is_indirect(type) ? place_behind(place_by_value(state, abi_word()), type->size)
				 : place_by_value(state, type);
}

/* The address of a result in memory is passed in x8, and is not given back. */
static struct place place_result(struct abi_state *state, const struct abi_type *type)
{
	(void)state;
	return is_indirect(type)
		       ? (struct place){ 1, { { PART_AT_ENTRY, true, X8, 0, .size = type->size } } }
		       : place_by_value(&(struct abi_state){ 0 }, type);
}

/* A landing pad may come first. */
static uint32_t sled_prologue_size(struct code function)
{
	return (a64_branch_target(function, A64_B).kind == JUMP_NONE ? 4 : 0) + A64_SLED_SIZE;
}

static bool from_dwarf(uint64_t dwarf_register, struct place_part *out)
{
	out->kind = dwarf_register < DWARF_V0 ? PART_GENERAL : PART_VECTOR;
	out->number = (int64_t)(dwarf_register - (dwarf_register < DWARF_V0 ? 0 : DWARF_V0));
	return (uint64_t)out->number < PARAMETER_REGISTERS;
}

const struct convention convention_aarch64 = {
	.elf_machine = EM_AARCH64,
	.long_double_bits = 128,
	.place_result = place_result,
	.place_parameter = place_parameter,
	.sled_prologue_size = sled_prologue_size,
	.from_dwarf = from_dwarf,
};
