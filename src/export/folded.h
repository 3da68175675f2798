/* Folded stacks, the input of flame graph tools: "main;outer;leaf WEIGHT". */
#pragma once

#include "analysis/profile/tree.h"
#include "base/output.h"

enum folded_weight { FOLDED_TIME, FOLDED_CALLS };

void folded_write(struct output *out, const struct tree *tree, const struct catalog *catalog,
		  enum folded_weight weight);
