/* The page's thread states and samples. viewer/data/states.js gives the meaning of each array. */
#include "analysis/overview/state_strip.h"
#include "export/page/page.h"

enum { SHARES_KEPT = 6 };

static void write_strips(struct json *json, const struct overview *overview,
			 const struct reader *reader)
{
	struct state_strips strips = { 0 };
	vec_each (each, &overview->lanes) {
		const struct overview_lane *lane = *each;
		struct time_window window = { UINT64_MAX, lane->time };
		if (lane->kind != LANE_CALLS || lane->stack)
			continue;
		vec_each (slice, &lane->slices)
			window.from = MIN(window.from, slice->start);
		state_strips_add(&strips, reader, lane->thread, window);
	}
	json_strings(json, "waits", &strips.waits);
	json_array(json, "strips");
	vec_each (strip, &strips.all) {
		json_array(json, NULL);
		json_uint(json, NULL, strip->thread);
		json_uint(json, NULL, strip->start);
		vec_each (segment, &strip->segments) {
			for (size_t state = 0; state < RUN_STATES; state++)
				json_uint(json, NULL, segment->times.ns[state]);
			json_uint(json, NULL, segment->wait);
		}
		json_end(json);
	}
	json_end(json);
	state_strips_free(&strips);
}

void page_write_shares(struct json *json, const struct reader *reader, uint32_t function,
		       const struct sample_counts *samples, uint64_t running)
{
	sample_share_vec shares = sample_shares(samples, running, reader);
	json_uint(json, NULL, samples->count);
	json_array(json, NULL);
	for (size_t i = 0; i < MIN(shares.count, SHARES_KEPT); i++) {
		char *text = sample_share_describe(&shares.items[i], &reader->catalog, function);
		json_array(json, NULL);
		json_string(json, NULL, text);
		json_uint(json, NULL, shares.items[i].count);
		json_real(json, NULL, shares.items[i].share, 3);
		json_end(json);
		free(text);
	}
	json_end(json);
	vec_free(&shares);
}

static void write_function_samples(struct json *json, const struct profile *profile,
				   const struct reader *reader)
{
	json_array(json, "function_samples");
	vec_each (row, &profile->rows) {
		if (!row->samples->count)
			continue;
		json_array(json, NULL);
		json_uint(json, NULL, row->function);
		page_write_shares(json, reader, row->function, row->samples,
				  row->states.ns[STATE_RUNNING]);
		json_end(json);
	}
	json_end(json);
}

void page_write_states(struct json *json, const struct overview *overview,
		       const struct reader *reader)
{
	if (!reader_has_activity(reader)) {
		json_null(json, "states");
		return;
	}
	/* Compensation moves the calls, and the states would no longer line up with them. */
	const struct overview *timeline =
		reader->options.filter.compensate ? &(struct overview){ 0 } : overview;
	json_object(json, "states");
	json_bool(json, "presumed", reader_presumed_running(reader));
	write_strips(json, timeline, reader);
	write_function_samples(json, &overview->profile, reader);
	json_end(json);
}
