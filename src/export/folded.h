/* Folded stacks, the input of flame graph tools: "main;outer;leaf WEIGHT". */
#pragma once

#include "analysis/profile/tree.h"
#include "export/stream.h"

enum folded_weight { FOLDED_TIME, FOLDED_CALLS };

void folded_write(struct stream *out, const struct tree *tree, const struct catalog *catalog,
		  enum folded_weight weight);
