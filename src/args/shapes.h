/* Records an operand: adds the steps that output its values, and the shape that tells a reader what
 * they are. The type and the form decide both. */
#pragma once

#include "args/operand.h"

struct shape_writer {
	struct step_writer steps;
	const struct convention *convention;
	enum value_form form;
	unsigned form_bits;

	/* The output, which starts as all zeros. */
	byte_vec shape;
	size_t numbers, strings, members;
	unsigned in_union;
};

/* Whether a value of that type can be shown in that form. */
bool shape_form_suits(enum value_form form, const struct type *type);
void shape_write(struct shape_writer *w, struct operand operand);
