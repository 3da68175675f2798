/* Calling conventions: where a function finds its parameters on entry, and where it leaves its
 * result. Each CPU that has one fills in a struct convention in its convention.c. It knows nothing
 * of DWARF's types: a value is described by its size and the scalars in it. For the tools only. */
#pragma once

#include "arch/arch.h"

enum scalar_class { SCALAR_INTEGER, SCALAR_FLOAT, SCALAR_LONG_DOUBLE, SCALAR_VECTOR };

enum { ABI_SCALAR_LIMIT = 64, PLACE_PART_LIMIT = 16 };

struct abi_type {
	uint64_t size;
	uint32_t alignment;
	bool is_record;    /* a struct or union */
	bool by_reference; /* a class that cannot be copied bit by bit */
	bool misaligned;   /* it is packed, and a member is not at its natural alignment */
	uint32_t count;    /* above the limit if some scalars are not listed */
	struct abi_scalar {
		uint64_t offset, size;
		enum scalar_class class;
	} scalars[ABI_SCALAR_LIMIT];
};

enum part_kind {
	PART_GENERAL,  /* in the register with that index in struct registers */
	PART_VECTOR,   /* in the register that port_read_vector knows by that number */
	PART_STACK,    /* at that offset in the arguments on the stack */
	PART_AT_ENTRY, /* of a result: in what that general register held at the entry */
	PART_CONSTANT, /* the number is the value */
	PART_ADDRESS,  /* the number is the value, as an address at link time */
};

/* Where some bytes of a value are. */
struct place_part {
	enum part_kind kind;
	bool indirect; /* what is there is their address */
	int64_t number;
	uint64_t offset, size;
	uint8_t skipped; /* the bytes that come before them in a register */
};

/* A byte that no part covers is unknown. */
struct place {
	uint32_t count;
	struct place_part parts[PLACE_PART_LIMIT];
};

/* What earlier parameters have taken. All zeros at the start, but for the compiler's habits. */
struct abi_state {
	uint32_t general, vector;
	uint64_t stack;
	bool lost; /* the convention does not say where this parameter and the rest are */
	bool splits_wide_integers; /* as LLVM did before version 18 */
	bool keeps_result_address; /* LLVM need not give it back from a local function */
};

enum register_use { REGISTER_UNUSED, REGISTER_READ, REGISTER_UPDATED, REGISTER_WRITTEN };

struct convention {
	uint16_t elf_machine;
	uint8_t long_double_bits;
	/* Comes first, since a result in memory may take a register from the parameters. */
	struct place (*place_result)(struct abi_state *state, const struct abi_type *type);
	struct place (*place_parameter)(struct abi_state *state, const struct abi_type *type);
	/* How many bytes come before the function's own code, if it starts with a sled. */
	uint32_t (*sled_prologue_size)(struct code function);
	/* Sets the kind and number. False unless arguments can be passed in that register. */
	bool (*from_dwarf)(uint64_t dwarf_register, struct place_part *out);

	/* These two are optional. The first visits every direct call, from its return address, and
	 * may find some that are not there. The second says what one instruction does with a part's
	 * register. In doubt, that is not to read it. */
	void (*scan_calls)(struct code code, reference_visitor *visit, void *context);
	enum register_use (*use_of_register)(struct code code, const struct place_part *part);
};

extern const struct convention convention_x86_64, convention_aarch64;

/* NULL for a CPU that has none. */
const struct convention *convention_for(const struct arch_ops *arch);

static inline void place_add(struct place *place, struct place_part part)
{
	if (place->count < PLACE_PART_LIMIT)
		place->parts[place->count++] = part;
}

/* Takes the next room among the arguments on the stack, whose slots have 8 bytes. */
static inline struct place place_on_stack(struct abi_state *state, uint64_t size,
					  uint32_t alignment)
{
	uint64_t offset = align_up(state->stack, MAX(alignment, 8));
	state->stack = offset + align_up(size, 8);
	return (struct place){ 1, { { PART_STACK, false, (int64_t)offset, 0, .size = size } } };
}

static inline const struct abi_type *abi_word(void)
{
	static const struct abi_type word = {
		.size = 8, .alignment = 8, .count = 1, .scalars = { { 0, 8, SCALAR_INTEGER } }
	};
	return &word;
}

/* Turns the place of a pointer into that of the `size` bytes that it points to. */
static inline struct place place_behind(struct place pointer, uint64_t size)
{
	pointer.parts[0].indirect = true;
	pointer.parts[0].size = size;
	return pointer;
}
