#include "arch/aarch64/decode.h"

enum { FIRST_SAVED = 19, LINK = 30, PAGE_USE_DISTANCE = 128, LOOK_AHEAD = 12 };
/* Bits 21 to 28 of some instructions of CLASS_REGISTER. */
enum { WITH_CARRY = 0xd0, COMPARE_IF = 0xd2, SELECT = 0xd4 };

#define BLR 0xd63f0000
#define CALL_CLOBBERS (((1U << FIRST_SAVED) - 1) | 1U << LINK)

/* The fields that name registers. */
static unsigned rd(uint32_t word)
{
	return bit_field(word, 0, 5);
}

static unsigned rn(uint32_t word)
{
	return bit_field(word, 5, 5);
}

static unsigned ra(uint32_t word)
{
	return bit_field(word, 10, 5);
}

static unsigned rm(uint32_t word)
{
	return bit_field(word, 16, 5);
}

static bool bit(uint32_t word, unsigned number)
{
	return word >> number & 1;
}

enum instruction_class {
	CLASS_IMMEDIATE,
	CLASS_CONTROL,
	CLASS_MEMORY,
	CLASS_REGISTER,
	CLASS_VECTOR
};

static enum instruction_class class_of(uint32_t word)
{
	unsigned group = bit_field(word, 25, 4);
	if (group >> 2 == 2)
		return group & 2 ? CLASS_CONTROL : CLASS_IMMEDIATE;
	if ((group & 5) == 4)
		return CLASS_MEMORY;
	return (group & 7) == 5 ? CLASS_REGISTER : CLASS_VECTOR;
}

static bool is_register_branch(uint32_t word)
{
	return (word & 0xfe000000) == 0xd6000000;
}

static bool is_call(uint32_t word)
{
	return (word & 0xfc000000) == A64_BL ||
	       (is_register_branch(word) && bit_field(word, 21, 3) == 1);
}

static bool is_literal_load(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

static bool is_pair(uint32_t word)
{
	return (word & 0x3a000000) == 0x28000000;
}

/* Of one register, by an immediate or a register offset. */
static bool is_single(uint32_t word)
{
	return (word & 0x3a000000) == 0x38000000;
}

static bool has_register_offset(uint32_t word)
{
	return (word & 0x3b200c00) == 0x38200800;
}

/* "ldr xN, [xM, #offset]" */
static bool is_pointer_load(uint32_t word)
{
	return (word & 0xffc00000) == 0xf9400000;
}

/* "mov xN, xM" */
static bool is_move(uint32_t word)
{
	return (word & 0xffe0ffe0) == 0xaa0003e0;
}

/* What a load or store adds to its base register, as a sign. */
static int writeback_of(uint32_t word)
{
	if (is_pair(word) && bit(word, 23))
		return bit(word, 21) ? -1 : 1;
	if (is_single(word) && !bit(word, 24) && !bit(word, 21) && bit(word, 10))
		return bit(word, 20) ? -1 : 1;
	return 0;
}

/* A bit for each general register. One that may or may not be written is in both sets. */
struct effects {
	uint32_t reads, writes;
};

static struct effects effects_of_memory(uint32_t word)
{
	uint32_t base = 1U << rn(word), data = bit(word, 26) ? 0 : 1U << rd(word);
	if (is_literal_load(word))
		return (struct effects){ 0, data };
	bool is_plain =
		is_single(word) && (bit(word, 24) || !bit(word, 21) || has_register_offset(word));
	if (!is_plain && !is_pair(word)) {
		uint32_t named = base | data | 1U << rm(word) | 1U << ra(word);
		return (struct effects){ named, named };
	}
	data |= is_pair(word) && data ? 1U << ra(word) : 0;
	bool loads = bit(word, 22) || (is_plain && bit(word, 23));
	return (struct effects){ base | (loads ? 0 : data) |
					 (has_register_offset(word) ? 1U << rm(word) : 0),
				 (loads ? data : 0) | (writeback_of(word) ? base : 0) };
}

static struct effects effects_of_immediate(uint32_t word)
{
	enum { WIDE_MOVE = 5, BIT_FIELD, EXTRACT, KEEPING_MOVE = 3, INSERT = 1 };
	unsigned kind = bit_field(word, 23, 3), operation = bit_field(word, 29, 2);
	uint32_t result = 1U << rd(word),
		 reads = a64_is_address(word) || kind == WIDE_MOVE ? 0 : 1U << rn(word);
	if ((kind == WIDE_MOVE && operation == KEEPING_MOVE) ||
	    (kind == BIT_FIELD && operation == INSERT))
		reads |= result;
	return (struct effects){ reads | (kind == EXTRACT ? 1U << rm(word) : 0), result };
}

static struct effects effects_of_register(uint32_t word)
{
	enum { ONE_OR_TWO_SOURCES = 0xd6, THREE_SOURCES = 0x1b };
	unsigned kind = bit_field(word, 21, 8);
	bool has_second =
		kind == COMPARE_IF ? !bit(word, 11) : kind != ONE_OR_TWO_SOURCES || !bit(word, 30);
	return (struct effects){ 1U << rn(word) | (has_second ? 1U << rm(word) : 0) |
					 (kind >> 3 == THREE_SOURCES ? 1U << ra(word) : 0),
				 kind == COMPARE_IF ? 0 : 1U << rd(word) };
}

static struct effects effects_of(uint32_t word)
{
	uint32_t d = 1U << rd(word), n = 1U << rn(word), m = 1U << rm(word);
	switch (class_of(word)) {
	case CLASS_IMMEDIATE:
		return effects_of_immediate(word);
	case CLASS_MEMORY:
		return effects_of_memory(word);
	case CLASS_REGISTER:
		return effects_of_register(word);
	case CLASS_CONTROL:
		if (is_register_branch(word))
			return (struct effects){ n, 0 };
		if (a64_is_far_branch(word) || a64_is_flag_branch(word))
			return (struct effects){ 0, 0 };
		return (struct effects){ d, a64_conditional_width(word) ? 0 : d };
	default:
		/* Only SVE, conversions and moves of one lane can name a general register. */
		if (bit(word, 27) && (word & 0x7f20fc00) != 0x1e200000 &&
		    (word & 0x7f200000) != 0x1e000000 && (word & 0x9fe08400) != 0x0e000400)
			return (struct effects){ 0, 0 };
		return (struct effects){ d | n | m, d };
	}
}

static uint16_t traits_of_immediate(uint32_t word)
{
	enum { ADD = 2, LOGICAL = 4, TEST = 3 };
	unsigned kind = bit_field(word, 23, 3);
	if ((kind == ADD && bit(word, 29)) || (kind == LOGICAL && bit_field(word, 29, 2) == TEST))
		return 0;
	if (rd(word) != A64_SP || (kind != ADD && kind != LOGICAL))
		return IGNORES_FLAGS;
	if (kind == LOGICAL) /* aligns the frame */
		return IGNORES_FLAGS | GROWS_STACK;
	if (rn(word) == A64_SP)
		return IGNORES_FLAGS | (bit(word, 30) ? GROWS_STACK : SHRINKS_STACK);
	/* Compilers keep an old stack pointer in one of the registers that calls preserve. */
	return IGNORES_FLAGS | (rn(word) < FIRST_SAVED ? REPLACES_STACK : 0);
}

static uint16_t traits_of_register(uint32_t word)
{
	unsigned kind = bit_field(word, 21, 8);
	if ((word & 0xbfe003ff) == 0x8b2003ff) /* adds a register to sp, or subtracts one */
		return bit(word, 30) ? GROWS_STACK : SHRINKS_STACK;
	return kind == WITH_CARRY || kind == COMPARE_IF || kind == SELECT ? READS_FLAGS : 0;
}

static void read_memory_access(uint32_t word, struct instruction *out)
{
	out->traits = IGNORES_FLAGS;
	if (is_literal_load(word)) {
		out->operand = out->address + 4 * sign_extend(word >> 5, 19);
		out->traits |= USES_MEMORY | IS_IMMOVABLE;
	} else if (rn(word) != A64_SP) {
		out->traits |= MAY_FAULT;
	} else if (writeback_of(word)) {
		out->traits |= writeback_of(word) < 0 ? GROWS_STACK : SHRINKS_STACK;
	}
}

static void read_control(uint32_t word, struct instruction *out)
{
	unsigned width = a64_conditional_width(word);
	if (a64_is_hint(word)) {
		out->traits = IGNORES_FLAGS | (word == A64_NOP ? IS_PADDING : 0) |
			      (a64_is_landing(word) ? IS_LANDING : 0);
	} else if (a64_is_far_branch(word)) {
		out->flow = is_call(word) ? FLOW_CALL : FLOW_JUMP;
		out->operand = out->address + 4 * sign_extend(word, 26);
	} else if (width) {
		out->flow = FLOW_BRANCH;
		out->operand = out->address + 4 * sign_extend(word >> 5, width);
		out->traits = a64_is_flag_branch(word) ? READS_FLAGS : 0;
	} else if (is_register_branch(word) && bit_field(word, 21, 3) < 2) {
		out->flow = is_call(word) ? FLOW_CALL : FLOW_JUMP;
		out->traits = IS_INDIRECT;
	} else if (is_register_branch(word)) {
		out->flow = FLOW_RETURN;
		out->traits = word == A64_RET || a64_returns_signed(word) ? 0 : IS_IMMOVABLE;
	} else if (word >> 24 == 0xd4) { /* a thread may wait in "svc", and "brk" does not go on */
		out->flow = bit_field(word, 21, 3) ? FLOW_STOP : FLOW_NEXT;
		out->traits = IS_IMMOVABLE;
	} else if (word >> 24 != 0xd5) { /* a newer kind of branch */
		out->traits = IS_IMMOVABLE;
	}
	/* A probe is never a call, unless a function begins by losing its return address. */
	out->traits |= out->flow == FLOW_CALL ? IS_IMMOVABLE : 0;
}

/* A PLT entry counts as one jump through its slot: adrp x16; ldr x17; [add x16;] br x17. */
static bool read_linkage(struct code code, struct instruction *out)
{
	struct jump jump = arch_aarch64.decode_stub(code);
	size_t last = (code_word(code, 2) & 0xffc003ff) == a64_add_offset(A64_X16, 0) ? 3 : 2;
	if (jump.kind != JUMP_SLOT || code_word(code, last) != (A64_BR | A64_X17 << 5))
		return false;
	*out = (struct instruction){ code.address, jump.target, (uint8_t)(4 * last + 4), FLOW_JUMP,
				     IS_INDIRECT | USES_MEMORY };
	return true;
}

/* Both compilers compute a switch's target with an "adr", perhaps a load, and then an "add" of a
 * register. The table holds bytes or halfwords, and need not be read. */
static bool is_base_of_cases(struct code code)
{
	unsigned base = rd(code_word(code, 0));
	for (size_t i = 1; i <= 2; i++) {
		uint32_t word = code_word(code, i);
		if (word >> 24 == 0x8b && (rn(word) == base || rm(word) == base))
			return true;
	}
	return false;
}

static void read_address(struct code code, struct instruction *out)
{
	uint32_t word = code_word(code, 0);
	if (bit(word, 31)) {
		out->operand = a64_page_of(word, code.address);
		out->traits = IGNORES_FLAGS | TAKES_PAGE;
		if (rd(word) == A64_X16)
			read_linkage(code, out);
	} else {
		out->operand = code.address + a64_address_distance(word);
		out->traits =
			IGNORES_FLAGS | (is_base_of_cases(code) ? STARTS_SWITCH : TAKES_ADDRESS);
	}
}

bool a64_decode_instruction(struct code code, struct instruction *out)
{
	uint32_t word = code_word(code, 0);
	unsigned group = bit_field(word, 25, 4);
	*out = (struct instruction){ .address = code.address, .size = 4 };
	if (code.size < 4 || code.address % 4 || group == 1 || group == 3)
		return false;
	if (!group && !bit(word, 31)) { /* "udf", which linkers pad with */
		out->flow = FLOW_STOP;
		out->traits = IS_IMMOVABLE | (word ? 0 : IS_PADDING);
		return word >> 16 == 0;
	}
	if (a64_is_address(word))
		read_address(code, out);
	else if (class_of(word) == CLASS_IMMEDIATE)
		out->traits = traits_of_immediate(word);
	else if (class_of(word) == CLASS_REGISTER)
		out->traits = traits_of_register(word);
	else if (class_of(word) == CLASS_MEMORY)
		read_memory_access(word, out);
	else if (class_of(word) == CLASS_CONTROL)
		read_control(word, out);
	return true;
}

/* It follows the path on which no branch is taken, for as long as the register keeps the page. */
size_t a64_find_page_uses(struct code load, struct instruction out[PAGE_USE_LIMIT])
{
	unsigned holder = rd(code_word(load, 0));
	uint64_t page = a64_page_of(code_word(load, 0), load.address);
	size_t count = 0;
	for (size_t i = 1; i < MIN(load.size / 4, PAGE_USE_DISTANCE) && count < PAGE_USE_LIMIT;
	     i++) {
		uint32_t word = code_word(load, i);
		uint64_t offset = bit_field(word, 10, 12), at = load.address + 4 * i;
		if (rn(word) == holder && is_pointer_load(word))
			out[count++] = (struct instruction){ at, page + 8 * offset, 4, FLOW_NEXT,
							     USES_MEMORY };
		else if (rn(word) == holder && (word & 0xffc00000) == A64_ADD)
			out[count++] = (struct instruction){ at, page + offset, 4, FLOW_NEXT,
							     TAKES_ADDRESS };
		if ((is_call(word) ? CALL_CLOBBERS : effects_of(word).writes) >> holder & 1 ||
		    (!is_call(word) && (a64_is_far_branch(word) || is_register_branch(word))))
			break;
	}
	return count;
}

bool a64_reads_scratch(struct code code)
{
	uint32_t unset = 1U << A64_X16 | 1U << A64_X17;
	for (size_t i = 0; unset && i < code.size / 4; i++) {
		uint32_t word = code_word(code, i);
		struct effects effects = effects_of(word);
		bool is_certain =
			class_of(word) == CLASS_IMMEDIATE || class_of(word) == CLASS_REGISTER;
		if (class_of(word) != CLASS_VECTOR &&
		    effects.reads & ~(is_certain ? 0 : effects.writes) & unset)
			return true;
		unset &= a64_is_far_branch(word) || is_register_branch(word) ? 0 : ~effects.writes;
	}
	return false;
}

struct jump_source a64_trace_jump(struct code jump, const struct code *earlier, size_t count)
{
	unsigned holder = rn(code_word(jump, 0));
	for (size_t i = 0; i < count; i++) {
		uint32_t word = code_word(earlier[i], 0);
		if (is_call(word) && holder == 0)
			return (struct jump_source){ SOURCE_POINTER, 0 };
		if (!(effects_of(word).writes >> holder & 1))
			continue;
		if (class_of(word) == CLASS_MEMORY)
			return (struct jump_source){ has_register_offset(word) ? SOURCE_ARRAY
									       : SOURCE_POINTER,
						     0 };
		if (!is_move(word))
			return (struct jump_source){ word >> 24 == 0x8b ? SOURCE_SUM
									: SOURCE_UNKNOWN,
						     0 };
		holder = rm(word);
	}
	return (struct jump_source){ SOURCE_UNKNOWN, 0 };
}

/* A tail call goes through x16 or x17, which BTI lets jump to a function's start. */
static bool only_jumps_through(struct code code, unsigned holder)
{
	for (size_t i = 1; holder >= A64_X16 && holder <= A64_X17 && i <= LOOK_AHEAD; i++) {
		uint32_t word = code_word(code, i);
		if (word == (A64_BR | holder << 5))
			return true;
		struct effects effects = effects_of(word);
		if ((effects.reads | effects.writes) >> holder & 1 ||
		    (class_of(word) == CLASS_CONTROL && !a64_is_hint(word)))
			break;
	}
	return false;
}

enum value_use a64_use_of_load(struct code load, struct code later)
{
	uint32_t word = code_word(later, 0);
	unsigned holder = rd(code_word(load, 0));
	bool is_kept = !(CALL_CLOBBERS >> holder & 1);
	if (!is_pointer_load(code_word(load, 0)))
		return VALUE_ESCAPES;
	if (word == (BLR | holder << 5))
		return is_kept ? VALUE_KEPT : VALUE_GONE;
	if (word == (A64_BR | holder << 5) ||
	    (is_move(word) && rm(word) == holder && only_jumps_through(later, rd(word))))
		return VALUE_GONE;
	struct effects effects = effects_of(word);
	if (effects.reads >> holder & 1 || (is_call(word) ? !is_kept : is_register_branch(word)))
		return VALUE_ESCAPES;
	return effects.writes >> holder & 1 ? VALUE_GONE : VALUE_KEPT;
}
