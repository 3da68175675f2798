/* What the parts of `fluoro diff` share. */
#pragma once

#include "analysis/diff/passes.h"
#include "cli/input.h"

struct diff {
	struct reader readers[SIDES];
	struct comparison comparison;
	uint32_t top;
	bool gated, failed;
	double limit; /* in percent */
};

void diff_print_text(const struct diff *diff);
void diff_print_json(const struct diff *diff);

static inline const char *diff_verdict_name(enum verdict verdict)
{
	static const char *const names[VERDICT_COUNT] = { "noise",  "minor", "slower",
							  "faster", "new",   "vanished" };
	return names[verdict];
}

static inline const char *diff_path(const struct diff *diff, enum side side)
{
	return diff->readers[side].traces.items[0].trace->path;
}
