/* Prints `fluoro diff --format json`. */
#include <inttypes.h>

#include "base/escape.h"
#include "cli/diff/diff.h"

static const char *const side_names[SIDES] = { "old", "new" };

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

static void print_change(const struct change *change)
{
	fputs("\n    {\"name\": ", stdout);
	escape_json(stdout, change->name);
	printf(", \"verdict\": \"%s\", \"fails\": %s, \"ignored\": %s, \"self_change_ns\": %" PRId64
	       ", \"effect_ns\": %.0f, \"effect_percent\": %.1f, \"noise_percent\": %.1f",
	       diff_verdict_name(change->verdict), truth(change->fails), truth(change->ignored),
	       (int64_t)(change->sides[NEW].self - change->sides[OLD].self), change->effect,
	       change->percent, change->noise);
	for (enum side side = OLD; side < SIDES; side++) {
		const struct change_side *numbers = &change->sides[side];
		printf(",\n     \"%s\": {\"calls\": %" PRIu64 ", \"total_ns\": %" PRIu64
		       ", \"self_ns\": %" PRIu64 ", \"p50_ns\": %" PRIu64 ", \"p90_ns\": %" PRIu64
		       ", \"p99_ns\": %" PRIu64 "}",
		       side_names[side], numbers->calls, numbers->total, numbers->self,
		       numbers->p50, numbers->p90, numbers->p99);
	}
	putchar('}');
}

void diff_print_json(const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	puts("{");
	for (enum side side = OLD; side < SIDES; side++) {
		printf("  \"%s\": {\"path\": ", side_names[side]);
		escape_json(stdout, diff_path(diff, side));
		printf(", \"traced_ns\": %" PRIu64 ", \"wall_ns\": %.0f,\n",
		       comparison->traced[side], comparison->conditions.wall[side]);
		input_print_json(&diff->readers[side]);
		puts("},");
	}
	printf("  \"machine_slowdown\": %.3f,\n  \"effect_ns\": %.0f,\n  \"failed\": %s,\n"
	       "  \"functions\": [",
	       conditions_slowdown(&comparison->conditions, NEW), comparison->effect,
	       truth(diff->failed));
	for (size_t i = 0; i < MIN(comparison->changes.count, diff->top); i++) {
		fputs(i ? "," : "", stdout);
		print_change(&comparison->changes.items[i]);
	}
	puts("\n  ]\n}");
}
