#include "cli/text/spent.h"

enum { SHARES_SHOWN = 6 };
#define LEAST_SHARE 0.03

void spent_print_json(struct json *json, const struct state_times *times)
{
	static const char *const keys[] = { [STATE_RUNNING] = "cpu_ns",
					    [STATE_BLOCKED] = "blocked_ns",
					    [STATE_PREEMPTED] = "preempted_ns" };
	bool known = times && state_times_are_known(times);
	for (enum run_state state = 0; state < COUNT_OF(keys); state++) {
		if (known)
			json_uint(json, keys[state], state_times_shown(times, state));
		else
			json_null(json, keys[state]);
	}
	if (times)
		json_uint(json, "unknown_ns", times->ns[STATE_UNKNOWN]);
	else
		json_null(json, "unknown_ns");
}

void spent_print_samples_json(struct json *json, const sample_share_vec *shares,
			      const struct catalog *catalog)
{
	uint64_t count = 0;
	vec_each (share, shares)
		count += share->count;
	json_uint(json, "sample_count", count);
	json_array(json, "samples");
	vec_each (share, shares) {
		const struct code_place *place =
			share->place == NO_PLACE ? NULL : &catalog->places.all.items[share->place];
		json_object(json, NULL);
		char *name = concat(sample_share_name(share, catalog),
				    place && place->in_kernel ? " [kernel]" : NULL, NULL);
		json_string(json, "name", name);
		free(name);
		json_real(json, "share", share->share, 4);
		json_uint(json, "count", share->count);
		json_string(json, "inlined_in", place ? place->inlined_in : NULL);
		json_string(json, "object", place ? place->object : "");
		json_bool(json, "in_kernel", !place || place->in_kernel);
		json_end(json);
	}
	json_end(json);
}

void spent_print_samples(const sample_share_vec *shares, const struct catalog *catalog,
			 uint32_t function, int indent)
{
	struct sample_share rest = { 0 };
	int width = 0;
	vec_each (share, shares)
		width = MAX(width, (int)strlen(units_count(share->count).text) + 1);
	vec_each (share, shares) {
		if (share > shares->items &&
		    (share >= shares->items + SHARES_SHOWN || share->share < LEAST_SHARE)) {
			rest.share += share->share;
			rest.count += share->count;
			continue;
		}
		char *text = sample_share_describe(share, catalog, function);
		terminal_end_with_name(text,
				       printf("%*s%3.0f%% %*s  ", indent, "", 100 * share->share,
					      width, units_count(share->count).text));
		free(text);
	}
	if (rest.share >= LEAST_SHARE)
		printf("%*s%3.0f%% %*s  elsewhere\n", indent, "", 100 * rest.share, width,
		       units_count(rest.count).text);
}

void spent_print_note(const struct reader *reader)
{
	if (reader_presumed_running(reader))
		puts("Recorded without perf events: waits under 10 ms may count as running, and "
		     "there\nare no samples. They need kernel.perf_event_paranoid at 2 or less.");
}
