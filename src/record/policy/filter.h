/* The patterns of --only, --skip and their forms for libraries and source files. They decide by
 * name which functions are patched at all, and remember whether they ever matched, so that a typo
 * gets a warning. */
#pragma once

#include "base/error.h"
#include "record/policy/glob_set.h"

enum filter_kind {
	FILTER_ONLY,
	FILTER_SKIP,
	FILTER_ONLY_LIBRARY,
	FILTER_SKIP_LIBRARY,
	FILTER_ONLY_FILE,
	FILTER_SKIP_FILE,
	FILTER_KINDS
};

struct filter_pattern {
	enum filter_kind kind;
	char *glob;
	bool matched;
};

/* All zeros keeps everything. */
struct filter {
	VEC(struct filter_pattern) patterns;
	struct glob_set sets[FILTER_KINDS];
};

/* `value` is a glob, or "@FILE" for a file with one on each line. */
bool filter_add(struct filter *filter, enum filter_kind kind, const char *value, struct error *err);
void filter_add_glob(struct filter *filter, enum filter_kind kind, const char *glob);
bool filter_keeps_library(struct filter *filter, const char *path);
/* A pattern may match the path from any folder on. `path` is NULL if it is not known. */
bool filter_keeps_file(struct filter *filter, const char *path);
/* `names` are in source form; a folded function has several, and a stripped one its stand-in. */
bool filter_keeps_function(struct filter *filter, const char *const *names, size_t count);
void filter_free(struct filter *filter);
