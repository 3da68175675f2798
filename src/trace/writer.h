/* Writes a Fluoro trace: compresses chunks, appends them and keeps the file's header current. A
 * failed write does not end the recording: the partial chunk is cut off, and its events are counted
 * as dropped. */
#pragma once

#include "base/error.h"
#include "trace/compressor.h"

struct trace_writer {
	char *path;
	int fd;
	bool created, started;
	bool is_stream; /* standard output, in which nothing can be changed once it is written */
	bool held_back; /* set by the caller: refuse chunks, and leave the file as it is */
	struct trace_header header, written_header;
	struct clock_pair origin, latest; /* the caller keeps these current */
	uint64_t size, events;
	/* Set by the caller, or 0. The first chunk of events that would pass it sets `full_ticks`,
	 * and from then on only earlier events are written. */
	uint64_t size_limit, full_ticks;
	struct compressor compressor;
};

/* Checks that `path` can be written, and leaves an earlier file there as it is. "-" is the standard
 * output, whose descriptor then leads to the standard error instead. */
bool trace_writer_open(const char *path, struct trace_writer *out, struct error *err);
/* Gives the file another name. */
bool trace_writer_rename(struct trace_writer *writer, const char *path, struct error *err);
/* Before the first chunk: renames an earlier file to PATH.old, so that it is not replaced. Returns
 * that name for the caller to free, or NULL if nothing was moved. */
char *trace_writer_move_earlier(struct trace_writer *writer);
/* Appends a chunk. The first one replaces the earlier file. */
bool trace_writer_chunk(struct trace_writer *writer, struct chunk_header header,
			const void *payload, size_t size);
/* Appends what compressor_events has made. */
void trace_writer_events(struct trace_writer *writer, struct chunk_header header,
			 struct compressor *compressor);
/* `header` identifies the thread. */
void trace_writer_checkpoint(struct trace_writer *writer, struct chunk_header header,
			     struct packer *packer);
void trace_writer_count_dropped(struct trace_writer *writer, uint64_t events);
void trace_writer_update_header(struct trace_writer *writer);
/* Leaves no file behind if nothing was written. */
void trace_writer_close(struct trace_writer *writer);
