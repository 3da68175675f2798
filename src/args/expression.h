/* The syntax of `--args GLOB@EXPR,...`. An expression names a parameter, `argN` or `retval`, goes
 * from there through members, elements and pointers, and may end in a form:
 *
 *     *out    c->argv[1]->ptr/s    (*node).key    arg2/x    retval/d32
 *
 * So it is a name and a list of steps. Names are looked up later, for each function (plan.h). */
#pragma once

#include "base/error.h"
#include "base/memory.h"

enum { EXPRESSION_LENGTH_LIMIT = 256, NUMBERED_ARGUMENT_LIMIT = 64 };

#define RESULT_NAME "retval"

struct access {
	char *member; /* NULL for an element; `*p` is `p[0]` */
	int64_t index;
};

enum value_form {
	FORM_BY_TYPE,
	FORM_STRING = 's',
	FORM_HEX = 'x',
	FORM_SIGNED = 'd',
	FORM_UNSIGNED = 'u',
	FORM_FLOAT = 'f',
};

struct expression {
	char *text; /* as it was typed */
	char *root;
	VEC(struct access) accesses;
	enum value_form form;
	unsigned bits; /* that follow the form, or 0 */
};

/* One use of --args. */
struct args_spec {
	char *glob;
	VEC(struct expression) expressions; /* none for every parameter and the result */
};

/* The caller frees `out`, whatever the result. */
bool args_spec_parse(const char *text, struct args_spec *out, struct error *err);
void args_spec_free(struct args_spec *spec);

/* N if the name is `argN`, and otherwise 0. */
unsigned argument_number(const char *name);
