/* Parses the records of XRay's flight data recorder (FDR) mode, one at a time. A file is a series
 * of buffers, each of one thread, which hold 8-byte function records and 16-byte metadata records.
 * fdr.c turns the records into events, and `fluoro-xray fdr-dump` prints them. */
#pragma once

#include "compat/xray/formats/file_view.h"
#include "compat/xray/formats/open.h"

enum { FDR_FUNCTION_SIZE = 8, FDR_METADATA_SIZE = 16 };

/* Up to FDR_PID, these are the numbers that metadata records have in the file. */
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
	struct file_view view;
	struct xray_header header;
	uint64_t offset;
	uint64_t end; /* of the buffer, or of the file if buffers give no size */
};

/* The record at `offset`, which must lie before `end`. Moves past it. */
bool fdr_read(struct fdr_file *fdr, struct fdr_record *out, struct error *err);
/* The next record in the order of the file. Start with `offset` and `end` after the header. */
bool fdr_scan(struct fdr_file *fdr, struct fdr_record *out, struct error *err);
/* Whether the format allows a record of type `next` after one of type `previous`. */
bool fdr_may_follow(enum fdr_type previous, enum fdr_type next, struct error *err);
