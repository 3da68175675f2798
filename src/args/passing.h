/* Where the calling convention puts a value of some type. This turns a type into the description
 * that arch/convention.h wants, and adds the rules that belong to a language and not to a CPU:
 * which C++ classes are passed by reference, and the part of Rust's unspecified convention that is
 * certain. Whatever is in doubt has an empty place, and sets `lost` for the parameters after it. */
#pragma once

#include "arch/convention.h"
#include "args/types.h"

struct passing {
	const struct convention *convention;
	struct type_table *types;
	bool is_rust;
	struct abi_state state;
};

/* The result first, and then each parameter in order. */
struct place passing_result(struct passing *passing, struct type *type);
struct place passing_parameter(struct passing *passing, struct type *type);
