/* Parses XRay's option syntax: name=value items between spaces, commas or colons, with `include`
 * for files. Each user of it has a table of the options that it knows. Not for a signal handler. */
#pragma once

#include <limits.h>

#include "format/common.h"

enum { OPTION_TEXT_SIZE = PATH_MAX };

/* Exactly one of `flag`, `number` and `text` is set. A table ends with a row that has no name. */
struct runtime_option {
	const char *name;
	bool *flag;
	int64_t *number;
	char *text;             /* of OPTION_TEXT_SIZE bytes */
	const int64_t *initial; /* optional: the default of a mode's number */
};

/* Reads `text`, which may be NULL. An item that is wrong is reported, naming `source`, and
 * skipped. */
void options_parse(const struct runtime_option *table, const char *source, const char *text);
/* Lists the options with their values. */
void options_show(const struct runtime_option *table);
