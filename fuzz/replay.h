/* Reads a trace file into both kinds of sink, and checks what must hold for any input. */
#pragma once

#include <fcntl.h>

#include "export/folded.h"
#include "fuzz.h"
#include "report/profile.h"

static inline void replay_into(const char *path, struct sink *sink, struct catalog *catalog)
{
	struct error err;
	struct replay replay = { 0 };
	struct trace *trace = trace_open(path, catalog, &err);
	if (!trace)
		return;
	calls_replay(trace, sink, &replay, &err);
	vec_free(&replay.open_stacks);
	trace_close(trace);
}

static inline void replay_file(const char *path)
{
	static struct stream nowhere;
	struct catalog catalog = { 0 };
	struct profile profile;
	struct tree tree;
	nowhere.fd = nowhere.fd ? nowhere.fd : open("/dev/null", O_WRONLY | O_CLOEXEC);
	profile_init(&profile, NULL);
	tree_init(&tree, 16);
	replay_into(path, &profile.sink, &catalog);
	replay_into(path, &tree.sink, &catalog);
	profile_finish(&profile);
	tree_finish(&tree);
	folded_write(&nowhere, &tree, &catalog, FOLDED_TIME);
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
