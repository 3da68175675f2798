#include "compat/xray/formats/fdr_record.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/units.h"

enum { EXTENTS_BYTE = FDR_EXTENTS * 2 + 1, FIRST_SIZED_VERSION = 3, FIRST_DELTA_VERSION = 5 };

static bool take(struct fdr_file *fdr, uint64_t start, size_t size, struct cursor *out,
		 struct error *err)
{
	if (size > fdr->end - fdr->offset && fdr->end < fdr->view.file.size)
		return fail(err, ERROR_TRUNCATED,
			    "The record at offset %" PRIu64 " runs past the end of its buffer.",
			    start);
	const uint8_t *bytes = file_view_at(&fdr->view, fdr->offset, size);
	if (!bytes)
		return fail(err, ERROR_TRUNCATED,
			    "The log is cut short inside the record at offset %" PRIu64 ".", start);
	*out = cursor_over(bytes, size);
	out->big_endian = fdr->header.big_endian;
	fdr->offset += size;
	return true;
}

static bool read_function(struct fdr_file *fdr, struct fdr_record *out, struct error *err)
{
	uint64_t start = fdr->offset;
	struct cursor fields;
	if (!take(fdr, start, FDR_FUNCTION_SIZE, &fields, err))
		return false;
	uint64_t head = cursor_uint(&fields, 4);
	*out = (struct fdr_record){ .type = FDR_FUNCTION,
				    .kind = head >> 1 & 7,
				    .id = (int32_t)(head >> 4),
				    .delta = (int64_t)cursor_uint(&fields, 4) };
	return out->kind <= 3 ||
	       fail(err, ERROR_CORRUPT, "Unknown function record kind %u at offset %" PRIu64 ".",
		    out->kind, start);
}

static bool read_event(struct fdr_file *fdr, struct cursor *fields, struct fdr_record *out,
		       struct error *err)
{
	uint64_t start = fdr->offset - FDR_METADATA_SIZE;
	out->size = (uint32_t)cursor_uint(fields, 4);
	if (out->type == FDR_CUSTOM_EVENT && fdr->header.version < FIRST_DELTA_VERSION) {
		out->value = cursor_uint(fields, 8);
		out->cpu = (uint16_t)cursor_uint(fields, 2);
	} else {
		out->delta = (int32_t)cursor_uint(fields, 4);
		out->event_type = (uint16_t)cursor_uint(fields, 2);
	}
	if (out->size > XRAY_EVENT_SIZE_LIMIT)
		return fail(err, ERROR_LIMIT,
			    "Invalid size for an event (size = %d) at offset %" PRIu64
			    ": the limit is %s bytes.",
			    (int32_t)out->size, start, units_count(XRAY_EVENT_SIZE_LIMIT).text);
	if (!take(fdr, start, out->size, fields, err))
		return false;
	out->data = fields->data;
	return true;
}

static bool read_metadata(struct fdr_file *fdr, struct fdr_record *out, struct error *err)
{
	uint64_t start = fdr->offset;
	struct cursor fields;
	if (!take(fdr, start, FDR_METADATA_SIZE, &fields, err))
		return false;
	unsigned type = (unsigned)cursor_uint(&fields, 1) >> 1;
	if (type > FDR_PID || (type == FDR_END_OF_BUFFER && fdr->header.version > 1))
		return fail(err, ERROR_CORRUPT,
			    "Unknown metadata record kind %u at offset %" PRIu64 ".", type, start);
	*out = (struct fdr_record){ .type = type };
	if (type == FDR_CUSTOM_EVENT || type == FDR_TYPED_EVENT)
		return read_event(fdr, &fields, out, err);
	if (type == FDR_NEW_CPU)
		out->cpu = (uint16_t)cursor_uint(&fields, 2);
	if (type == FDR_NEW_BUFFER || type == FDR_PID)
		out->id = (int32_t)cursor_uint(&fields, 4);
	else
		out->value = cursor_uint(&fields, 8);
	if (type == FDR_WALL_TIME)
		out->microseconds = (uint32_t)cursor_uint(&fields, 4);
	return true;
}

bool fdr_read(struct fdr_file *fdr, struct fdr_record *out, struct error *err)
{
	const uint8_t *first = file_view_at(&fdr->view, fdr->offset, 1);
	return (first && *first & 1 ? read_metadata : read_function)(fdr, out, err);
}

/* Moves to the next byte that could begin a BufferExtents record. False if there is none. */
static bool find_extents(struct fdr_file *fdr)
{
	for (const uint8_t *bytes; (bytes = file_view_at(&fdr->view, fdr->offset, 1));) {
		size_t left = file_view_left(&fdr->view, fdr->offset);
		const uint8_t *found = memchr(bytes, EXTENTS_BYTE, left);
		fdr->offset += found ? (size_t)(found - bytes) : left;
		if (found)
			return true;
	}
	return false;
}

bool fdr_scan(struct fdr_file *fdr, struct fdr_record *out, struct error *err)
{
	uint64_t start = fdr->offset, size = fdr->view.file.size;
	bool sized = fdr->header.version >= FIRST_SIZED_VERSION;
	if (start >= fdr->end) {
		fdr->end = size;
		if (sized && !find_extents(fdr))
			return fail(err, ERROR_CORRUPT,
				    "Failed to find the next BufferExtents record after offset "
				    "%" PRIu64 ".",
				    start);
	}
	if (!fdr_read(fdr, out, err))
		return false;
	if (sized && out->type == FDR_EXTENTS)
		fdr->end = fdr->offset + MIN(out->value, size - fdr->offset);
	return true;
}

static bool is_allowed(enum fdr_type previous, enum fdr_type next)
{
	switch (previous) {
	case FDR_NOTHING:
	case FDR_EXTENTS:
	case FDR_END_OF_BUFFER:
		return next == FDR_NEW_BUFFER;
	case FDR_NEW_BUFFER:
		return next == FDR_WALL_TIME;
	case FDR_WALL_TIME:
		return next == FDR_PID || next == FDR_NEW_CPU;
	case FDR_PID:
		return next == FDR_NEW_CPU;
	default:
		if (next == FDR_ARGUMENT)
			return previous == FDR_FUNCTION || previous == FDR_ARGUMENT;
		return next != FDR_WALL_TIME && next != FDR_PID;
	}
}

bool fdr_may_follow(enum fdr_type previous, enum fdr_type next, struct error *err)
{
	static const char *const names[] = {
		"NewBuffer",     "EndOfBuffer", "NewCPUId", "TSCWrap",
		"WallClockTime", "CustomEvent", "CallArg",  "BufferExtents",
		"TypedEvent",    "PIDEntry",    "Function", "Unknown",
	};
	return is_allowed(previous, next) ||
	       fail(err, ERROR_CORRUPT, "Invalid transition from %s to %s.", names[previous],
		    names[next]);
}
