/* Writes a call tree as folded stacks, the input of flame graph tools. Each path is one line, such
 * as "main;outer;leaf 1250", where the number is its self time or its count of calls. */
#pragma once

#include "analysis/profile/tree.h"
#include "base/output.h"

enum folded_weight { FOLDED_TIME, FOLDED_CALLS };

void folded_write(struct output *out, const struct tree *tree, const struct catalog *catalog,
		  enum folded_weight weight);
