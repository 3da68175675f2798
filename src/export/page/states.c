/* The page's thread states and samples. viewer/states.js gives the meaning of each array. */
#include "analysis/overview/state_strip.h"
#include "export/page/page.h"

enum { SHARES_KEPT = 6, SAMPLED_CALL_LIMIT = 500, SAMPLED_CALL_NS = 2000000 };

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

/* Adds the count and the largest shares to an open array. */
static void write_shares(struct json *json, const struct reader *reader, uint32_t function,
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
		write_shares(json, reader, row->function, row->samples,
			     row->states.ns[STATE_RUNNING]);
		json_end(json);
	}
	json_end(json);
}

static void write_samples_of(struct json *json, const struct reader *reader, uint32_t thread,
			     const struct notable_call *call)
{
	struct thread_origin origin = reader_thread(reader, thread);
	struct activity_cursor cursor;
	struct sample_counts samples = { 0 };
	uint64_t running = 0;
	activity_open(origin.trace, (uint32_t)(origin.thread - origin.trace->threads.items),
		      call->start, &cursor);
	for (const struct stretch *part = &cursor.stretch; part->start < call->end;
	     activity_next(&cursor)) {
		if (part->end <= call->end)
			sample_counts_add(&samples, part);
		if (part->state == STATE_RUNNING)
			running += MIN(part->end, call->end) - MAX(part->start, call->start);
	}
	activity_close(&cursor);
	json_array(json, NULL);
	json_uint_array(json, NULL, (uint64_t[]){ thread, call->start, call->end }, 3);
	write_shares(json, reader, call->function, &samples, running);
	json_end(json);
	map_free(&samples.by_place);
}

static int compare_excess(const void *left, const void *right)
{
	const struct notable_call *a = *(void *const *)left, *b = *(void *const *)right;
	return a->excess != b->excess ? COMPARE(b->excess, a->excess) : COMPARE(a, b);
}

static void write_call_samples(struct json *json, const struct overview *overview,
			       const struct reader *reader)
{
	VEC(const struct notable_call *) calls = { 0 };
	vec_each (call, &overview->notable_calls)
		if (call->found && call->duration >= SAMPLED_CALL_NS)
			vec_push(&calls, call);
	vec_sort(&calls, compare_excess);
	json_array(json, "call_samples");
	for (size_t i = 0; i < MIN(calls.count, SAMPLED_CALL_LIMIT); i++) {
		const struct overview_lane *lane =
			map_get_pointer(&overview->by_key, calls.items[i]->lane);
		if (!lane->stack)
			write_samples_of(json, reader, lane->thread, calls.items[i]);
	}
	json_end(json);
	vec_free(&calls);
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
	write_call_samples(json, timeline, reader);
	write_function_samples(json, &overview->profile, reader);
	json_end(json);
}
