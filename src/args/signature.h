/* A function's parameters and result: their names and types, and where each is at the entry or the
 * return. There are two sources for that. DWARF's locations are exact, but at -O0 they describe the
 * frame after the prologue, and none is given for a result. The calling convention always has an
 * answer, but a compiler may change it for a function whose callers it can all see. So the
 * convention is used only where nothing speaks against it, and otherwise the place is empty. */
#pragma once

#include "args/evidence.h"
#include "args/passing.h"

/* What the functions of one binary share. Set up with signature_source_open. */
struct signature_source {
	const struct binary *binary;
	struct symbols *symbols;
	const struct convention *convention; /* NULL for a CPU that has none */
	struct type_table types;
	struct evidence evidence;
	Dwarf_CFI *unwind_table; /* may be NULL */
};

struct parameter {
	char *name;
	struct type *type;
	struct place place;
};

struct signature {
	bool described; /* by DWARF; otherwise there are no parameters, and the result is untyped */
	bool is_variadic;
	VEC(struct parameter) parameters;
	struct parameter result;
	struct passing rest; /* for the arguments after the last parameter */
};

struct signature_source signature_source_open(const struct binary *binary, struct symbols *symbols);
void signature_source_close(struct signature_source *source);

/* For the function at that link-time address. The source must have a convention. */
struct signature signature_read(struct signature_source *source, uint64_t address);
/* For a function of another library, as far as this binary's DWARF declares it. */
struct signature signature_of_import(struct signature_source *source, const char *symbol);
void signature_free(struct signature *signature);
