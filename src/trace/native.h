/* Reads Fluoro's own traces. */
#pragma once

#include "base/file.h"
#include "trace/trace.h"

/* Takes over `file`, also on failure. */
struct trace *trace_open_native(const char *path, struct file file, struct catalog *catalog,
				struct error *err);
