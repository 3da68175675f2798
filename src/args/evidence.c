#include "args/evidence.h"

#include "arch/rewrite.h"

enum { INSTRUCTION_LIMIT = 256, BRANCH_LIMIT = 8, CALLER_LIMIT = 64 };

static const struct rewrite_ops *decoder_of(const struct evidence *e)
{
	return e->convention->use_of_register ? rewrite_for(e->binary->arch) : NULL;
}

static void add_reference(void *context, enum reference_kind kind, uint64_t from, uint64_t to)
{
	struct evidence *e = context;
	size_t count = 0;
	if (kind == REFERENCE_INDIRECT_JUMP || !symbols_at(e->symbols, to, &count))
		return;
	vec_push(&e->references,
		 (struct function_reference){ from, (uint32_t)map_get(&e->by_target, to),
					      kind == REFERENCE_CALL, kind == REFERENCE_ADDRESS });
	map_put(&e->by_target, to, e->references.count);
}

/* NULL if there is none. */
static const struct function_reference *reference_at(const struct evidence *e, uint64_t number)
{
	return number ? &e->references.items[number - 1] : NULL;
}

static const struct function_reference *last_reference(struct evidence *e, uint64_t function)
{
	for (size_t i = 0; !e->scanned && i < e->binary->code.count; i++) {
		e->binary->arch->scan(e->binary->code.items[i], false, add_reference, e);
		e->convention->scan_calls(e->binary->code.items[i], add_reference, e);
	}
	e->scanned = true;
	return reference_at(e, map_get(&e->by_target, function));
}

bool evidence_of_pointer(struct evidence *e, uint64_t function)
{
	if (!decoder_of(e))
		return false;
	/* If no code refers to it, then data does. */
	const struct function_reference *reference = last_reference(e, function);
	bool is_called = reference;
	while (reference && !reference->takes_address)
		reference = reference_at(e, reference->previous);
	return reference || !is_called;
}

/* Follows every way from `address`, up to a call or a return, for at most `budget` instructions. */
static bool is_read_from(const struct evidence *e, uint64_t address, const struct place_part *part,
			 unsigned branches, unsigned *budget)
{
	struct instruction instruction;
	for (; *budget; --*budget) {
		struct code code = binary_code(e->binary, address);
		if (!decoder_of(e)->decode(code, &instruction))
			break;
		enum register_use use = e->convention->use_of_register(code, part);
		if (use != REGISTER_UNUSED)
			return use == REGISTER_READ || use == REGISTER_UPDATED;
		if (instruction.flow == FLOW_BRANCH && branches < BRANCH_LIMIT &&
		    is_read_from(e, address + instruction.size, part, branches + 1, budget))
			return true;
		bool stays = symbols_function_around(e->symbols, instruction.operand) ==
			     symbols_function_around(e->symbols, address);
		if (instruction.flow == FLOW_NEXT)
			address += instruction.size;
		else if ((instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP) &&
			 !(instruction.traits & IS_INDIRECT) && stays && *budget)
			address = instruction.operand;
		else
			break;
	}
	return false;
}

bool evidence_of_parameter(const struct evidence *e, uint64_t function,
			   const struct place_part *part)
{
	return decoder_of(e) && part->kind <= PART_VECTOR &&
	       is_read_from(e, function, part, 0, &(unsigned){ INSTRUCTION_LIMIT });
}

/* GCC's callers keep values of their own in the registers that a function leaves alone. */
static bool may_be_set_by(const struct evidence *e, uint64_t function,
			  const struct place_part *part)
{
	struct instruction instruction;
	for (uint64_t at = function; symbols_function_around(e->symbols, at) == function;
	     at += instruction.size) {
		struct code code = binary_code(e->binary, at);
		if (!decoder_of(e)->decode(code, &instruction))
			break;
		if (e->convention->use_of_register(code, part) >= REGISTER_UPDATED ||
		    instruction.flow == FLOW_CALL ||
		    (instruction.flow == FLOW_JUMP &&
		     symbols_function_around(e->symbols, instruction.operand) != function))
			return true;
	}
	return false;
}

static bool is_read_by_a_caller(struct evidence *e, uint64_t function,
				const struct place_part *part)
{
	const struct function_reference *reference = last_reference(e, function);
	for (unsigned tried = 0; reference && tried < CALLER_LIMIT;
	     reference = reference_at(e, reference->previous), tried++)
		if (reference->is_call &&
		    is_read_from(e, reference->from, part, 0, &(unsigned){ INSTRUCTION_LIMIT }))
			return true;
	return false;
}

bool evidence_of_result(struct evidence *e, uint64_t function, const struct place *place)
{
	for (const struct place_part *part = place->parts; part < place->parts + place->count;
	     part++)
		if (!decoder_of(e) || part->kind > PART_VECTOR ||
		    !may_be_set_by(e, function, part) || !is_read_by_a_caller(e, function, part))
			return false;
	return true;
}

void evidence_free(struct evidence *e)
{
	map_free(&e->by_target);
	vec_free(&e->references);
}
