/* The System V calling convention of x86-64. A value of up to 16 bytes is split into eightbytes,
 * and each goes in a general or a vector register, according to the scalars in it. If the registers
 * do not suffice for all of the value, it goes on the stack, as larger values always do. */
#include "arch/convention.h"

#include <elf.h>

#include "arch/x86_64/decode.h"
#include "arch/x86_64/sleds.h"

enum { RAX = 0, RCX = 1, RDX = 2, RSI = 6, RDI = 7, R8 = 8, R9 = 9 };
enum { VECTOR_PARAMETERS = 8, VECTOR_RESULTS = 2 };

/* Where two scalars share an eightbyte, the later class in this list wins. */
enum eightbyte_class { CLASS_NONE, CLASS_SSE_UPPER, CLASS_SSE, CLASS_INTEGER };

struct classes {
	bool in_memory, is_x87;
	enum eightbyte_class eightbytes[2];
};

struct register_set {
	const uint8_t *general;
	uint32_t general_count, vector_count;
};

static struct classes classify(const struct abi_type *type)
{
	struct classes classes = { .in_memory = type->size > 16 || type->misaligned };
	uint32_t count = MIN(type->count, ABI_SCALAR_LIMIT), long_doubles = 0;
	for (uint32_t i = 0; !classes.in_memory && i < count; i++) {
		const struct abi_scalar *scalar = &type->scalars[i];
		long_doubles += scalar->class == SCALAR_LONG_DOUBLE;
		for (uint64_t at = scalar->offset / 8;
		     at < 2 && at * 8 < scalar->offset + scalar->size; at++) {
			enum eightbyte_class class = scalar->class == SCALAR_INTEGER ? CLASS_INTEGER
						     : at == scalar->offset / 8      ? CLASS_SSE
										: CLASS_SSE_UPPER;
			classes.eightbytes[at] = MAX(classes.eightbytes[at], class);
		}
	}
	if (classes.eightbytes[1] == CLASS_SSE_UPPER && classes.eightbytes[0] != CLASS_SSE)
		classes.eightbytes[1] = CLASS_SSE;
	classes.is_x87 = long_doubles && long_doubles == count;
	classes.in_memory |= long_doubles && (classes.eightbytes[0] != CLASS_INTEGER ||
					      classes.eightbytes[1] != CLASS_INTEGER);
	return classes;
}

/* False, with nothing taken, if there are too few. */
static bool take_registers(struct abi_state *state, struct register_set set, struct classes classes,
			   struct place *out)
{
	struct abi_state after = *state;
	*out = (struct place){ 0 };
	for (uint64_t i = 0; i < 2; i++) {
		enum eightbyte_class class = classes.eightbytes[i];
		if ((class == CLASS_INTEGER && after.general == set.general_count) ||
		    (class == CLASS_SSE && after.vector == set.vector_count))
			return false;
		if (class == CLASS_INTEGER)
			place_add(out, (struct place_part){ PART_GENERAL, false,
							    set.general[after.general++], 8 * i,
							    .size = 8 });
		else if (class == CLASS_SSE)
			place_add(out, (struct place_part){ PART_VECTOR, false, after.vector++,
							    8 * i, .size = 8 });
		else if (class == CLASS_SSE_UPPER)
			out->parts[0].size = 16;
	}
	*state = after;
	return true;
}

/* A wide vector is in a register or in memory, depending on the compiler's flags. */
static bool depends_on_flags(const struct abi_type *type)
{
	return type->size > 16 ? type->count == 1 && type->scalars[0].class == SCALAR_VECTOR
			       : type->count > ABI_SCALAR_LIMIT;
}

static struct place place_parameter(struct abi_state *state, const struct abi_type *type)
{
	static const uint8_t general[] = { RDI, RSI, RDX, RCX, R8, R9 };
	const struct register_set set = { general, COUNT_OF(general), VECTOR_PARAMETERS };
	const struct abi_type *passed = type->by_reference ? abi_word() : type;
	struct classes classes = classify(passed);
	struct place place;
	if (classes.in_memory || !take_registers(state, set, classes, &place)) {
		place = place_on_stack(state, passed->size, passed->alignment);
		state->lost |= state->splits_wide_integers && !passed->is_record &&
			       passed->size == 16 && passed->scalars[0].class == SCALAR_INTEGER;
	}
	state->lost |= depends_on_flags(passed);
	if (state->lost)
		return (struct place){ 0 };
	return type->by_reference ? place_behind(place, type->size) : place;
}

static struct place place_result(struct abi_state *state, const struct abi_type *type)
{
	static const uint8_t general[] = { RAX, RDX };
	const struct register_set set = { general, COUNT_OF(general), VECTOR_RESULTS };
	struct classes classes = classify(type);
	struct place place = { 0 };
	bool is_complex_x87 = !type->is_record && type->size == 32 &&
			      type->scalars[0].class == SCALAR_LONG_DOUBLE;
	if (!type->by_reference && depends_on_flags(type)) {
		state->lost = true;
	} else if (!type->by_reference && (classes.is_x87 || is_complex_x87)) {
		place_add(&place,
			  (struct place_part){ PART_VECTOR, false, X86_X87_TOP, 0, .size = 16 });
	} else if (type->by_reference || classes.in_memory) {
		/* The caller passes the address first, and gets it back. */
		state->general++;
		bool kept = state->keeps_result_address;
		place_add(&place, (struct place_part){ kept ? PART_AT_ENTRY : PART_GENERAL, true,
						       kept ? RDI : RAX, 0, .size = type->size });
	} else {
		take_registers(&(struct abi_state){ 0 }, set, classes, &place);
	}
	return place;
}

/* An endbr64 may come first, and a nop that aligns the sled. */
static uint32_t sled_prologue_size(struct code function)
{
	return (function.bytes[0] == 0xf3 ? 4U : 0) + (uint32_t)function.address % 2 +
	       X86_SLED_SIZE;
}

static bool from_dwarf(uint64_t dwarf_register, struct place_part *out)
{
	enum { DWARF_XMM0 = 17 };
	static const uint8_t general[] = {
		[1] = RDX, [2] = RCX, [4] = RSI, [5] = RDI, [8] = R8, [9] = R9
	};
	if (dwarf_register - DWARF_XMM0 < VECTOR_PARAMETERS) {
		out->kind = PART_VECTOR;
		out->number = (int64_t)dwarf_register - DWARF_XMM0;
		return true;
	}
	out->kind = PART_GENERAL;
	out->number = dwarf_register < COUNT_OF(general) ? general[dwarf_register] : 0;
	return out->number;
}

const struct convention convention_x86_64 = {
	.elf_machine = EM_X86_64,
	.long_double_bits = 80,
	.place_result = place_result,
	.place_parameter = place_parameter,
	.sled_prologue_size = sled_prologue_size,
	.from_dwarf = from_dwarf,
	.scan_calls = x86_scan_calls,
	.use_of_register = x86_use_of_register,
};
