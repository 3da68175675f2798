#include "args/operand.h"

static const struct place nowhere;

struct operand operand_part(struct operand whole, struct type *type, int64_t bit_offset,
			    uint32_t bits)
{
	return (struct operand){ type, whole.place,
				 (int64_t)((uint64_t)whole.bit_offset + (uint64_t)bit_offset),
				 bits };
}

/* The part that holds all of those bits, or NULL. */
static const struct place_part *part_with(struct operand operand, uint32_t bits)
{
	const struct place *place = operand.place;
	uint64_t first = (uint64_t)operand.bit_offset;
	for (const struct place_part *part = place->parts; part < place->parts + place->count;
	     part++)
		if (first / 8 - part->offset < MAX(part->size, part->indirect) &&
		    (part->indirect || first + bits <= (part->offset + part->size) * 8))
			return part;
	return NULL;
}

/* The step that reads a word of a part. */
static struct capture_step word_of(const struct step_writer *w, const struct place_part *part,
				   uint64_t word)
{
	struct capture_step step = { .number = (uint16_t)part->number };
	switch (part->kind) {
	case PART_GENERAL:
		step.code = CAPTURE_REGISTER;
		return step;
	case PART_VECTOR:
		step.code = CAPTURE_VECTOR;
		step.operand = (int64_t)word;
		return step;
	case PART_AT_ENTRY:
		step.code = CAPTURE_KEEP;
		if (!w->entry_steps->count || vec_last(w->entry_steps)->code != CAPTURE_KEEP)
			vec_push(w->entry_steps, step);
		return (struct capture_step){ .code = CAPTURE_KEPT };
	case PART_STACK:
		return (struct capture_step){ CAPTURE_STACK, .number = 8, .operand = part->number };
	default:
		return (struct capture_step){ part->kind == PART_ADDRESS ? CAPTURE_ADDRESS
									 : CAPTURE_CONSTANT,
					      .operand = part->number };
	}
}

bool operand_read(const struct step_writer *w, struct operand operand, uint32_t bits,
		  uint8_t variable)
{
	const struct place_part *part = operand.place ? part_with(operand, bits) : NULL;
	if ((operand.place && !part) || !bits)
		return false;
	int64_t offset =
		operand.bit_offset - (part ? ((int64_t)part->offset - part->skipped) * 8 : 0);
	bool in_memory = !part || part->indirect || part->kind == PART_STACK;
	uint32_t low = (uint32_t)(offset & (in_memory ? 7 : 63));
	if (low + bits > 64)
		return false;
	struct capture_step step = { CAPTURE_LOAD, .from = part ? variable : VARIABLE_BASE,
				     .number = (uint16_t)((low + bits + 7) / 8),
				     .operand = offset >> 3 };
	if (part && part->indirect) {
		struct capture_step address = word_of(w, part, 0);
		address.to = variable;
		vec_push(w->steps, address);
	} else if (part && in_memory) {
		step.code = CAPTURE_STACK;
		step.operand += part->number;
	} else if (part) {
		step = word_of(w, part, (uint64_t)offset / 64);
	}
	step.to = variable;
	step.left = (uint8_t)(64 - low - bits);
	step.right = (uint8_t)(64 - bits);
	vec_push(w->steps, step);
	return true;
}

bool operand_to_memory(const struct step_writer *w, struct operand *operand)
{
	const struct place_part *part = operand->place ? part_with(*operand, 8) : NULL;
	if (!part || (!part->indirect && part->kind != PART_STACK))
		return !operand->place;
	struct capture_step step = word_of(w, part, 0);
	if (!part->indirect)
		step.number = 0;
	vec_push(w->steps, step);
	operand->bit_offset -= (int64_t)part->offset * 8;
	operand->place = NULL;
	return true;
}

struct operand operand_follow(const struct step_writer *w, struct operand pointer)
{
	struct type *target = type_complete(w->types, type_target(w->types, pointer.type));
	return (struct operand){ target,
				 operand_read(w, pointer, 64, VARIABLE_BASE) ? NULL : &nowhere, 0,
				 0 };
}
