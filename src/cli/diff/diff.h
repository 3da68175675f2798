/* `fluoro diff`. diff.c reads the flags and runs the comparison, which analysis/diff/ computes;
 * text.c and json.c print it. */
#pragma once

#include "analysis/diff/comparison.h"
#include "cli/input.h"

struct diff {
	struct comparison comparison;
	uint32_t top;
	bool has_limit, failed;
	double limit; /* of --fail-above, in percent */
};

void diff_print_text(const struct diff *diff);
void diff_print_json(const struct diff *diff);

static inline const char *diff_verdict_name(enum verdict verdict)
{
	static const char *const names[VERDICT_COUNT] = { "noise", "minor",    "slower", "faster",
							  "new",   "vanished", "no_sled" };
	return names[verdict];
}
