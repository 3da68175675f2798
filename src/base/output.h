/* The output buffer of the tools, in front of a stdio stream or in memory alone.
 *
 * Code that writes much reserves room, formats straight into it (see base/put.h) and commits.
 * No call returns an error: the first one is kept in `failure`, and later output is dropped. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"

/* Set `file` and `name` and zero the rest. With no file, everything stays in `pending`. */
struct output {
	FILE *file;
	const char *name; /* for messages; NULL reads "the output" */
	byte_vec pending;
	/* If set, the first flush empties the file. An early failure thus leaves it as it was. */
	bool holds_old_content;
	struct error failure; /* its kind is 0 until writing fails */
};

/* Also call this before writing to `file` directly. */
void output_flush(struct output *output);
/* Flushes, and frees the buffer. The file stays open. False if any write has failed. */
bool output_finish(struct output *output);
void output_make_room(struct output *output, size_t size);

/* Returns room for `size` bytes. Tell output_commit where the writing ended. */
static inline void *output_reserve(struct output *output, size_t size)
{
	if (unlikely(output->pending.count + size >= output->pending.capacity))
		output_make_room(output, size);
	return output->pending.items + output->pending.count;
}

static inline void output_commit(struct output *output, const void *end)
{
	output->pending.count = (size_t)((const uint8_t *)end - output->pending.items);
}

static inline void output_write(struct output *output, const void *data, size_t size)
{
	output_commit(output, mempcpy(output_reserve(output, size), data, size));
}

static inline void output_text(struct output *output, const char *text)
{
	output_write(output, text, strlen(text));
}

__attribute__((format(printf, 2, 3))) void output_print(struct output *output, const char *format,
							...);
