/* Compiles expressions over one function's signature into its capture list (format/capture.h) and
 * its layout (format/layout.h). */
#pragma once

#include "args/expression.h"
#include "args/signature.h"
#include "format/capture.h"

/* A struct or array shows this many of its scalars. */
enum { SHOWN_SCALAR_LIMIT = 16 };

typedef VEC(struct capture_step) step_vec;

/* All zeros is empty. */
struct capture_plan {
	step_vec steps[CAPTURE_MOMENTS];
	size_t least_sizes[CAPTURE_MOMENTS], strings[CAPTURE_MOMENTS];
	string_vec names; /* of the items */
	byte_vec items;
	bool is_wanted; /* something was added, if only an empty list of parameters */
	bool has_result;
	bool overflowed; /* some values did not fit in a payload, and are unknown */
};

/* Adds every parameter, and the result. */
void plan_add_all(struct capture_plan *plan, struct signature *signature);
/* Adds one of the expressions of `spec`. If it does not fit this function, its value is unknown,
 * and the error says why and which names exist. */
bool plan_add_expression(struct capture_plan *plan, struct signature *signature,
			 const struct args_spec *spec, const struct expression *expression,
			 struct error *err);
/* The header for its steps. */
struct capture_list plan_list(const struct capture_plan *plan, uint32_t function);
/* Appends its record for a CHUNK_LAYOUTS. */
void plan_store_layout(const struct capture_plan *plan, uint32_t function, byte_vec *out);
void plan_free(struct capture_plan *plan);
