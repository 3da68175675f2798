/* Opens and closes the output of `fluoro export`, so that a failure leaves nothing misleading. */
#pragma once

#include "base/output.h"
#include "cli/command.h"

struct export_file {
	struct output stream;
	const char *path; /* NULL for standard output */
	bool created;
};

/* A NULL path or "-" is standard output. Refuses any of the command's inputs, and a terminal if
 * `binary`. */
bool export_file_open(const struct args *args, const char *path, bool binary,
		      struct export_file *out, struct error *err);
/* Also for a file that failed to open. Returns `done` unless writing failed. After a failure, a
 * file is either as it was or removed. */
bool export_file_close(struct export_file *file, bool done, struct error *err);
