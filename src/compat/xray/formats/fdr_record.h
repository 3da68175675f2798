/* The records of XRay's flight data recorder (FDR) mode, one at a time. */
#pragma once

#include "compat/xray/formats/file_view.h"
#include "compat/xray/formats/log.h"

enum { FDR_FUNCTION_SIZE = 8, FDR_METADATA_SIZE = 16 };

/* Up to FDR_PID, as the file numbers its metadata records. */
enum fdr_type {
	FDR_NEW_BUFFER,
	FDR_END_OF_BUFFER,
	FDR_NEW_CPU,
	FDR_TSC_WRAP,
	FDR_WALL_TIME,
	FDR_CUSTOM_EVENT,
	FDR_ARGUMENT,
	FDR_EXTENTS,
	FDR_TYPED_EVENT,
	FDR_PID,
	FDR_FUNCTION,
	FDR_NOTHING, /* before the first record */
};

struct fdr_record {
	enum fdr_type type;
	uint64_t value; /* a TSC, seconds, an argument, or the size of a buffer */
	int64_t delta;
	int32_t id; /* of a function, thread or process */
	uint32_t microseconds;
	uint16_t cpu, event_type;
	uint8_t kind; /* of a function record */
	uint32_t size;
	const uint8_t *data; /* of an event; valid until the next read */
};

struct fdr_file {
	struct window window;
	struct xray_header header;
	uint64_t offset;
	uint64_t end; /* of the buffer, or of the file if buffers give no size */
};

/* The record at `offset`, which must lie before `end`. Moves past it. */
bool fdr_read(struct fdr_file *fdr, struct fdr_record *out, struct error *err);
/* Moves to the next byte that could begin a BufferExtents record. False if there is none. */
bool fdr_find_extents(struct fdr_file *fdr);
/* The next record in the order of the file. Start with `offset` and `end` after the header. */
bool fdr_scan(struct fdr_file *fdr, struct fdr_record *out, struct error *err);
/* Whether a buffer's grammar lets one record follow another. */
bool fdr_may_follow(enum fdr_type previous, enum fdr_type next, struct error *err);
