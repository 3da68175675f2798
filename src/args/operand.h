/* An operand is a value of some type, partway through an expression: a parameter, one of its
 * members, or what a pointer leads to. Moving to a member or an element costs nothing. Following a
 * pointer adds steps to the capture list, which leave the address in one variable. */
#pragma once

#include "args/plan.h"

/* How the steps use the variables. */
enum { VARIABLE_BASE, VARIABLE_NUMBER, VARIABLE_LENGTH, VARIABLE_FLAG };

struct operand {
	struct type *type;
	const struct place *place; /* NULL if it is in memory, at VARIABLE_BASE */
	int64_t bit_offset;        /* from the start of either */
	uint32_t bits;             /* of a bit field, and otherwise 0 */
};

/* What the steps go to. */
struct step_writer {
	struct type_table *types;
	step_vec *steps;
	step_vec *entry_steps; /* which may have to keep a register for the return */
};

/* A member or element that lies that far into `whole`. */
struct operand operand_part(struct operand whole, struct type *type, int64_t bit_offset,
			    uint32_t bits);
/* Adds steps that put the operand's first `bits`, at most 64, in a variable. The last step is the
 * one that stores it. False, with none added, if their place is unknown. */
bool operand_read(const struct step_writer *w, struct operand operand, uint32_t bits,
		  uint8_t variable);
/* Makes it an operand in memory. False if it has no address. */
bool operand_to_memory(const struct step_writer *w, struct operand *operand);
/* What a pointer or reference leads to. */
struct operand operand_follow(const struct step_writer *w, struct operand pointer);
