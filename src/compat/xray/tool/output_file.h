/* Opens and closes the file that a subcommand's --output names, with llvm-xray's messages. The
 * subcommand writes to it through base/output.h, or to its `file` directly. */
#pragma once

#include "base/output.h"
#include "compat/xray/tool/options.h"

/* A NULL path or "-" is standard output. Refuses to overwrite any of the command's inputs. */
bool output_file_open(const char *path, const struct tool_arguments *args, struct output *out,
		      struct error *err);
/* Also for an output that failed to open. Returns `done` unless writing failed. */
bool output_file_close(struct output *output, bool done, struct error *err);
