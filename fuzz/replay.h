/* Reads a trace file into each kind of sink, and checks what must hold for any input. */
#pragma once

#include "analysis/profile/profile.h"
#include "calls/selection.h"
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

struct replay_source {
	struct timeline_source source;
	struct trace *trace;
};

static inline const struct trace *replay_current(struct timeline_source *source)
{
	return ((struct replay_source *)source)->trace;
}

static inline void replay_go_on(struct timeline_source *source)
{
	(void)source;
}

/* The file's size picks the format. */
static inline void replay_export(const char *path, struct catalog *catalog, struct output *out)
{
	static const struct timeline_format *const formats[] = { &perfetto_format, &chrome_format,
								 &speedscope_format,
								 &calls_csv_format };
	static const uint32_t first_thread = 0;
	struct error err;
	struct replay replay = { 0 };
	struct replay_source from = { { catalog, &first_thread, false, replay_current,
					replay_go_on },
				      xray_open_any(path, catalog, NULL, &err) };
	if (!from.trace)
		return;
	struct timeline *timeline =
		timeline_create(formats[from.trace->size % COUNT_OF(formats)], &from.source,
				(struct timeline_options){ .max_depth = 16 }, out);
	if (xray_replay_any(from.trace, &timeline->sink, &replay, &err))
		timeline_finish(timeline, &from.trace->warnings);
	out->failure.kind = 0;
	timeline_destroy(timeline);
	vec_free(&replay.open_stacks);
	trace_close(from.trace);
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
	replay_export(path, &catalog, &nowhere);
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
