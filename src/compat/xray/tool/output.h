/* Where a command writes, and a fast way to write much text there. */
#pragma once

#include <stdio.h>

#include "base/put.h"
#include "compat/xray/tool/options.h"

enum { OUTPUT_BUFFER_SIZE = 256 << 10 };

struct output {
	FILE *file;
	const char *path;
	byte_vec pending;
};

/* A NULL path or "-" is standard output. Refuses to overwrite any of the command's inputs. */
bool output_open(const char *path, const struct arguments *args, struct output *out,
		 struct error *err);
/* Also for an output that failed to open. Returns `done` unless writing failed. */
bool output_close(struct output *output, bool done, struct error *err);
/* Call before writing to `file` directly. */
void output_flush(struct output *output);

/* Room for `size` bytes; output_commit says where the writing ended. */
static inline char *output_reserve(struct output *output, size_t size)
{
	if (unlikely(output->pending.count + size > output->pending.capacity)) {
		output_flush(output);
		vec_reserve(&output->pending, MAX(size, OUTPUT_BUFFER_SIZE));
	}
	return (char *)output->pending.items + output->pending.count;
}

static inline void output_commit(struct output *output, const char *end)
{
	output->pending.count = (size_t)(end - (char *)output->pending.items);
}
