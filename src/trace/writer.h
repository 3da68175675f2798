/* Writes a Fluoro trace. After a failed write it goes on counting what is lost. */
#pragma once

#include <zstd.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/pack.h"

struct trace_writer {
	char *path;
	int fd;
	bool created, started;
	bool held_back; /* set by the user: chunks are refused, and the file is left as it is */
	struct trace_header header, written_header;
	struct clock_pair origin, latest; /* the caller keeps these current */
	uint64_t size, events;
	ZSTD_CCtx *general, *noise;
	byte_vec output;
};

/* Checks that `path` can be written, and leaves an earlier file there as it is. */
bool trace_writer_open(const char *path, struct trace_writer *out, struct error *err);
/* The first chunk replaces that file. */
bool trace_writer_chunk(struct trace_writer *writer, struct chunk_header header,
			const void *payload, size_t size);
/* `header` says whose events they are. */
void trace_writer_events(struct trace_writer *writer, struct chunk_header header,
			 struct packer *packer);
void trace_writer_checkpoint(struct trace_writer *writer, struct chunk_header header,
			     struct packer *packer);
void trace_writer_count_dropped(struct trace_writer *writer, uint64_t events);
void trace_writer_update_header(struct trace_writer *writer);
/* Leaves no file behind if nothing was written. */
void trace_writer_close(struct trace_writer *writer);
