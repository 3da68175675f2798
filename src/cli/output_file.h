/* Opens and closes the file that `fluoro export` or `fluoro view` writes. A failure must not leave
 * half a file that looks whole, and a slip of the user must not overwrite a trace. The file
 * is as private as the traces, whose command lines and payloads it may hold. */
#pragma once

#include "base/output.h"
#include "cli/command.h"

struct output_file {
	struct output stream;
	const char *path; /* NULL for standard output */
	bool created;
};

/* A NULL path or "-" is standard output. Refuses any of the command's inputs, and a terminal if
 * `binary`. */
bool output_file_open(const struct args *args, const char *path, bool binary,
		      struct output_file *out, struct error *err);
/* Call this even if opening failed. `done` says whether the command succeeded, and is returned
 * unless writing failed. After a failure, the file is either as it was or removed. */
bool output_file_close(struct output_file *file, bool done, struct error *err);
