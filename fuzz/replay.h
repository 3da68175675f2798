/* Reads a trace file into each kind of sink, and checks what must hold for any input. */
#pragma once

#include "analysis/profile/profile.h"
#include "calls/selection.h"
#include "compat/xray/formats/foreign.h"
#include "compat/xray/formats/open.h"
#include "compat/xray/formats/rules.h"
#include "export/folded.h"
#include "export/timeline.h"
#include "fuzz.h"

static inline void replay_into(const char *path, struct sink *sink, struct catalog *catalog)
{
	struct error err;
	struct replay replay = { 0 };
	struct trace *trace = xray_open_any(path, catalog, NULL, &err);
	if (!trace)
		return;
	xray_replay_any(trace, sink, &replay, &err);
	vec_free(&replay.open_stacks);
	trace_close(trace);
}

/* The file's size picks the format. */
static inline void replay_export(const char *path, struct output *out)
{
	static const struct timeline_format *const formats[] = { &perfetto_format, &chrome_format,
								 &speedscope_format,
								 &calls_csv_format };
	struct error err;
	struct stat status;
	if (stat(path, &status))
		return;
	struct reader reader = { .options = { .paths = (char *[]){ (char *)path },
					      .path_count = 1,
					      .foreign = &xray_foreign_format } };
	struct timeline *timeline =
		timeline_create(formats[(size_t)status.st_size % COUNT_OF(formats)], &reader,
				(struct timeline_options){ .max_depth = 16 }, out);
	if (reader_read(&reader, &timeline->sink, &err))
		timeline_finish(timeline);
	out->failure.kind = 0;
	timeline_destroy(timeline);
	reader_free(&reader);
}

static inline bool replay_wants(struct selection *selection, uint32_t number)
{
	(void)selection;
	return number % 3 != 1;
}

/* The file's size picks what is selected. */
static inline void replay_part(const char *path, struct catalog *catalog)
{
	struct error err;
	struct trace *trace = xray_open_any(path, catalog, NULL, &err);
	if (!trace)
		return;
	struct profile profile;
	profile_init(&profile, NULL);
	uint64_t pick = trace->size;
	struct replay replay = { .from = pick & 1 ? 1000 : 0,
				 .to = pick & 2 ? 5000 : 0,
				 .compensate = pick & 4 };
	struct selection selection = { .inner = &profile.sink,
				       .min_duration = pick & 8 ? 300 : 0,
				       .max_depth = pick & 16 ? 3 : 0,
				       .wants_thread = pick & 32 ? replay_wants : NULL,
				       .wants_function = pick & 64 ? replay_wants : NULL };
	trace->probe_ps = 50000;
	if (!trace->sums_only)
		xray_replay_any(trace, selection_init(&selection), &replay, &err);
	profile_finish(&profile);
	vec_each (row, &profile.rows)
		if (row->measures[MEASURE_MAX] > INT64_MAX)
			abort();
	profile_free(&profile);
	selection_free(&selection);
	vec_free(&replay.open_stacks);
	trace_close(trace);
}

/* A few bytes of an XRay profile can stand for billions of calls, and each is replayed. */
static inline bool replay_is_quick(const char *path)
{
	struct catalog catalog = { 0 };
	struct error err;
	struct trace *trace = xray_open_any(path, &catalog, NULL, &err);
	bool quick = !trace || !trace->sums_only || trace->events_read < 200000;
	if (trace)
		trace_close(trace);
	catalog_free(&catalog);
	return quick;
}

static inline void replay_file(const char *path)
{
	static struct output nowhere;
	if (!replay_is_quick(path))
		return;
	struct catalog catalog = { 0 };
	struct profile profile;
	struct tree tree;
	nowhere.file = nowhere.file ? nowhere.file : fopen("/dev/null", "we");
	profile_init(&profile, NULL);
	tree_init(&tree, 16);
	replay_into(path, &profile.sink, &catalog);
	replay_into(path, &tree.sink, &catalog);
	profile_finish(&profile);
	tree_finish(&tree);
	folded_write(&nowhere, &tree, &catalog, FOLDED_TIME);
	replay_export(path, &nowhere);
	replay_part(path, &catalog);
	uint64_t self = 0;
	vec_each (row, &profile.rows) {
		self += row->measures[MEASURE_SELF];
		if (row->measures[MEASURE_MAX] > INT64_MAX) /* a call ended before it began */
			abort();
	}
	if (self != tree.nodes.items[0].total)
		abort();
	profile_free(&profile);
	tree_free(&tree);
	catalog_free(&catalog);
}
