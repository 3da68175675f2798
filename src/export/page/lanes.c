/* The page's timeline. Slices are written lane by lane and row by row, with each field in a column
 * of its own, which deflates better than whole records do. */
#include "export/page/page.h"

enum slice_column { COLUMN_FLAGS, COLUMN_TIMES, COLUMN_FUNCTIONS, COLUMN_EXTRAS, COLUMN_COUNT };

/* In the page, these flags say which extras follow. They replace SLICE_MERGEABLE. */
enum { HAS_PAUSES = 64, HAS_MERGED = 128 };

/* The bytes that slices may take; long times and 64-bit values can triple their usual size. A byte
 * of slices costs as much file size and loading time as JSON_PER_SLICE_BYTE bytes of JSON. */
enum { MOST_ROOM = 9000000, LEAST_ROOM = 3000000, JSON_PER_SLICE_BYTE = 3 };

/* Counts the slices at each depth, and returns the number of rows. */
static size_t count_rows(const struct overview_lane *lane, uint64_t counts[OVERVIEW_DEPTH_LIMIT])
{
	size_t rows = 0;
	memset(counts, 0, OVERVIEW_DEPTH_LIMIT * sizeof *counts);
	vec_each (slice, &lane->slices) {
		counts[slice->depth]++;
		rows = MAX(rows, slice->depth + (size_t)1);
	}
	return rows;
}

/* `numbers` maps the key of each lane to its index plus 1. */
static void write_valued_calls(struct json *json, const struct valued_calls *calls,
			       const struct map *numbers)
{
	json_uint(json, "values_left_out", calls->seen - calls->kept.count);
	json_array(json, "valued_calls");
	vec_each (call, &calls->kept) {
		uint64_t fields[] = {
			call->function, map_get(numbers, call->lane) - 1, call->depth,
			call->start,    call->end - call->start,          call->busy
		};
		json_uint_array(json, NULL, fields, COUNT_OF(fields));
	}
	json_end(json);
	json_array(json, "values");
	vec_each (call, &calls->kept)
		json_string(json, NULL, call->text);
	json_end(json);
}

void page_write_lanes(struct json *json, const struct overview *overview)
{
	static const char *const kinds[] = {
		[LANE_SPANS] = "spans", [LANE_MARKS] = "marks", [LANE_CALLS] = "calls"
	};
	struct map numbers = { 0 };
	json_uint(json, "resolution", overview->resolution);
	json_uint(json, "stacks_left_out", overview->stacks_left_out);
	json_array(json, "lanes");
	for (size_t i = 0; i < overview->lanes.count; i++) {
		const struct overview_lane *lane = overview->lanes.items[i];
		uint64_t counts[OVERVIEW_DEPTH_LIMIT], rows = count_rows(lane, counts);
		map_put(&numbers, lane->key, i + 1);
		json_object(json, NULL);
		json_string(json, "kind", kinds[lane->kind]);
		json_uint(json, "thread", lane->thread);
		json_uint(json, "stack", lane->stack);
		json_uint_array(json, "rows", counts, rows);
		json_end(json);
	}
	json_end(json);
	json_array(json, "slowest_calls");
	vec_each (call, &overview->notable_calls) {
		uint64_t fields[] = { call->function,
				      map_get(&numbers, call->lane) - 1,
				      call->depth,
				      call->start,
				      call->end - call->start,
				      call->duration + call->missing,
				      call->excess,
				      call->same_delay,
				      call->triggered,
				      call->end_unseen };
		if (call->found)
			json_uint_array(json, NULL, fields, COUNT_OF(fields));
	}
	json_end(json);
	write_valued_calls(json, &overview->valued_calls, &numbers);
	map_free(&numbers);
}

static void put_slice(byte_vec columns[COLUMN_COUNT], const struct slice *slice, uint64_t after)
{
	byte_vec *extras = &columns[COLUMN_EXTRAS];
	uint64_t extent = slice->end - slice->start;
	uint8_t flags = (uint8_t)((slice->flags & ~SLICE_MERGEABLE) |
				  (slice->busy < extent ? HAS_PAUSES : 0) |
				  (slice->calls > 1 ? HAS_MERGED : 0));
	vec_push(&columns[COLUMN_FLAGS], flags);
	bytes_append_varint(&columns[COLUMN_TIMES], slice->start - after);
	bytes_append_varint(&columns[COLUMN_TIMES], extent);
	bytes_append_varint(&columns[COLUMN_FUNCTIONS], slice->function);
	if (flags & HAS_PAUSES)
		bytes_append_varint(extras, extent - slice->busy);
	if (flags & HAS_MERGED) {
		bytes_append_varint(extras, slice->calls);
		bytes_append_varint(extras, slice->height);
	}
	if (flags & SLICE_VALUE) {
		/* In halves, since JavaScript's numbers hold 53 bits. */
		bytes_append_varint(extras, slice->value >> 32);
		bytes_append_varint(extras, slice->value & UINT32_MAX);
	}
}

static void put_lane(byte_vec columns[COLUMN_COUNT], const struct overview_lane *lane)
{
	uint64_t places[OVERVIEW_DEPTH_LIMIT], rows = count_rows(lane, places);
	for (size_t row = 0, first = 0; row < rows; row++) {
		first += places[row];
		places[row] = first - places[row];
	}
	const struct slice *slices = lane->slices.items, *previous = NULL;
	size_t *order = xcalloc(lane->slices.count, sizeof *order);
	for (size_t i = 0; i < lane->slices.count; i++)
		order[places[slices[i].depth]++] = i;
	for (size_t i = 0; i < lane->slices.count; i++) {
		const struct slice *slice = &slices[order[i]];
		put_slice(columns, slice,
			  previous && previous->depth == slice->depth ? previous->end : 0);
		previous = slice;
	}
	free(order);
}

static void put_lanes(const struct overview *overview, byte_vec *out)
{
	byte_vec columns[COLUMN_COUNT] = { 0 };
	vec_each (lane, &overview->lanes)
		put_lane(columns, *lane);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		bytes_append_varint(out, columns[i].count);
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		bytes_append(out, columns[i].items, columns[i].count);
		vec_free(&columns[i]);
	}
}

static size_t room_beside(size_t json_size)
{
	return MOST_ROOM - MIN(json_size / JSON_PER_SLICE_BYTE, MOST_ROOM - LEAST_ROOM);
}

size_t page_slice_limit(const struct catalog *catalog)
{
	enum { JSON_PER_FUNCTION = 200, USUAL_SLICE_BYTES = 7 };
	size_t json_size = 0;
	vec_each (function, &catalog->functions)
		json_size += strlen(function->name) + JSON_PER_FUNCTION;
	return MIN(room_beside(json_size) / USUAL_SLICE_BYTES, OVERVIEW_SLICE_LIMIT);
}

void page_pack_slices(struct overview *overview, size_t json_size, byte_vec *out)
{
	size_t room = room_beside(json_size);
	for (bool coarsest = false;; coarsest = !overview_coarsen(overview)) {
		out->count = 0;
		put_lanes(overview, out);
		if (out->count <= room || coarsest)
			return;
	}
}
