/* Prints `fluoro diff --format json`. */
#include "cli/diff/diff.h"
#include "cli/text/spent.h"

static void print_change(struct json *json, const struct change *change, bool has_states)
{
	static const char *const parts[TIME_PARTS] = { "cpu", "blocked", "elapsed" };
	json_object(json, NULL);
	json_string(json, "name", change->name);
	json_string(json, "verdict", diff_verdict_name(change->verdict));
	json_string(json, "judged", parts[change->part]);
	json_bool(json, "fails", change->fails);
	json_bool(json, "ignored", change->ignored);
	json_int(json, "self_change_ns",
		 (int64_t)(change->sides[NEW].self - change->sides[OLD].self));
	json_real(json, "effect_ns", change->effect, 0);
	json_real(json, "effect_percent", change->percent, 1);
	json_real(json, "noise_percent", change->noise, 1);
	for (enum side side = OLD; side < SIDES; side++) {
		json_object(json, side == OLD ? "old" : "new");
		json_uint(json, "calls", change->sides[side].calls);
		json_uint(json, "total_ns", change->sides[side].total);
		json_uint(json, "self_ns", change->sides[side].self);
		spent_print_json(json, has_states ? &change->sides[side].states : NULL);
		json_uint(json, "p50_ns", change->sides[side].p50);
		json_uint(json, "p90_ns", change->sides[side].p90);
		json_uint(json, "p99_ns", change->sides[side].p99);
		json_end(json);
	}
	json_end(json);
}

void diff_print_json(const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	struct json *json = print_json_begin();
	for (enum side side = OLD; side < SIDES; side++) {
		json_object(json, side == OLD ? "old" : "new");
		const struct reader *first = &comparison->runs[side].items->reader;
		json_string(json, "path", first->options.paths[0]);
		json_array(json, "paths");
		vec_each (run, &comparison->runs[side])
			json_string(json, NULL, run->reader.options.paths[0]);
		json_end(json);
		json_uint(json, "traced_ns", comparison->traced[side]);
		json_real(json, "wall_ns", comparison->conditions.wall[side], 0);
		input_print_json(json, first);
		json_end(json);
	}
	json_real(json, "machine_slowdown", conditions_slowdown(&comparison->conditions, NEW), 3);
	json_real(json, "effect_ns", comparison->effect, 0);
	json_bool(json, "failed", diff->failed);
	json_array(json, "functions");
	for (size_t i = 0; i < MIN(comparison->changes.count, diff->top); i++)
		print_change(json, &comparison->changes.items[i], comparison->has_states);
	json_end(json);
	print_json_end(json);
}
