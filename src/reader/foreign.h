/* How the reader opens traces in another tool's format without depending on that code: its caller
 * hands it one of these tables. Such a trace may hold only function ids, whose names then come
 * from the program that wrote it. */
#pragma once

#include "base/file.h"
#include "calls/calls.h"

/* What the format has learned from that program. */
struct foreign_names;

struct foreign_format {
	bool (*recognises)(const struct file *file);
	struct foreign_names *(*open_names)(const char *binary, struct error *err);
	void (*close_names)(struct foreign_names *names);
	/* Without `names`, functions are called by their ids. */
	struct trace *(*open)(const char *path, struct catalog *catalog,
			      struct foreign_names *names, struct error *err);
	/* Stands in for calls_replay. */
	bool (*replay)(struct trace *trace, struct sink *sink, struct replay *replay,
		       struct error *err);
	/* After the replay: warns if `names` is NULL, or does not fit the trace. */
	void (*check_names)(struct foreign_names *names, struct trace *trace);
};
