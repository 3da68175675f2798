#include "trace/read/header.h"

#include <inttypes.h>

#include "base/units.h"

/* How far to look for a chunk in a file whose header is gone. */
enum { HEADLESS_SEARCH_SIZE = 4 << 20 };

bool header_refuse_version(const struct trace *trace, uint32_t version, struct error *err)
{
	return fail(err, ERROR_CORRUPT,
		    "%s is from a newer version of Fluoro: its format is %" PRIu32
		    ", and this version reads up to %d",
		    trace->path, version, TRACE_VERSION);
}

static void swap_header(struct trace_header *h)
{
	uint32_t *fields[] = { &h->size,         &h->flags,      &h->dropped.low,
			       &h->dropped.high, &h->length.low, &h->length.high,
			       &h->write_errno,  &h->probe_ps,   &h->skipped };
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		*fields[i] = __builtin_bswap32(*fields[i]);
	h->wall_ns = __builtin_bswap64(h->wall_ns);
}

bool header_read(struct chunk_file *chunks, const struct trace *trace, struct trace_header *header,
		 struct error *err)
{
	const char *path = trace->path;
	size_t size = (size_t)MIN(sizeof *header, chunks->file.size);
	struct chunk first;
	if (!size)
		return fail(err, ERROR_TRUNCATED, "%s is empty, not a Fluoro trace", path);
	if (!file_read(&chunks->file, 0, size, header))
		return fail_os(err, "cannot read %s", path);
	bool has_magic = !memcmp(header->magic, TRACE_MAGIC, MIN(size, sizeof header->magic));
	bool has_chunk = chunk_search(chunks, 0, HEADLESS_SEARCH_SIZE, &first);
	uint32_t version = le32toh(header->version);
	if (has_magic && version > TRACE_VERSION)
		return header_refuse_version(trace, version, err);
	if (has_magic && size < sizeof *header)
		return fail(err, ERROR_TRUNCATED, "%s is cut short inside its header", path);
	if (!has_magic && !has_chunk)
		return fail(err, ERROR_CORRUPT, "%s is not a Fluoro trace", path);
	chunks->swapped = header->byte_order == __builtin_bswap32(TRACE_BYTE_ORDER_MARK);
	if (chunks->swapped)
		swap_header(header);
	if (!has_magic || (!chunks->swapped && header->byte_order != TRACE_BYTE_ORDER_MARK) ||
	    (has_chunk && first.offset < header->size))
		*header = (struct trace_header){ .flags = TRACE_FINISHED };
	return true;
}

bool header_replace(struct trace_header *header, const byte_vec *payload, bool swapped)
{
	uint32_t size = header->size;
	if (payload->count < sizeof *header)
		return false;
	memcpy(header, payload->items, sizeof *header);
	if (swapped)
		swap_header(header);
	header->size = size;
	return true;
}

void header_apply(const struct trace_header *header, uint64_t length_found, struct trace *trace)
{
	trace->version = header->version ? le32toh(header->version) : TRACE_VERSION;
	trace->flags = header->flags;
	trace->write_failed = header->write_errno;
	trace->wall_ns = header->wall_ns;
	trace->probe_ps = header->probe_ps;
	trace->skipped = header->skipped;
	trace->events_dropped = wide_count_value(&header->dropped);
	if (!trace->is_growing && length_found < wide_count_value(&header->length))
		trace_warn(trace, "the trace is cut short: %s of it are missing",
			   units_size(wide_count_value(&header->length) - length_found).text);
	if (!(header->flags & (TRACE_FINISHED | TRACE_SELF_RECORDED)))
		trace_warn(trace, "the recorder was killed or is still running: the latest events "
				  "are missing");
	else if (header->flags & TRACE_SELF_RECORDED && trace->is_growing)
		trace_warn(trace, "the program is still recording: the latest events are missing");
	if (header->write_errno)
		trace_warn(trace,
			   "%s events were dropped because the trace could not be written: %s",
			   units_count(trace->events_dropped).text,
			   strerror((int)header->write_errno));
	else if (trace->events_dropped)
		trace_warn(trace, "%s events were dropped because the buffers were full",
			   units_count(trace->events_dropped).text);
}
