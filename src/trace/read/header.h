/* Reads the header at the start of a trace file, and turns what it says into warnings. */
#pragma once

#include "trace/read/chunks.h"
#include "trace/trace.h"

/* Also finds the file's byte order. A damaged header is read as an empty one, if chunks follow. */
bool header_read(struct chunk_file *chunks, const struct trace *trace, struct trace_header *header,
		 struct error *err);
/* `length_found` is the size of all chunks, or UINT64_MAX if damage has already been reported. */
void header_apply(const struct trace_header *header, uint64_t length_found, struct trace *trace);
/* Always false. */
/* Takes the payload of a CHUNK_HEADER. False if it is malformed. */
bool header_replace(struct trace_header *header, const byte_vec *payload, bool swapped);
bool header_refuse_version(const struct trace *trace, uint32_t version, struct error *err);
