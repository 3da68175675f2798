/* Decodes XRay's FDR mode. The buffers in a file are in no particular order, so a first pass lists
 * them. Each thread's buffers are then read from oldest to newest. */
#include <inttypes.h>

#include "base/units.h"
#include "compat/xray/formats/decoder.h"
#include "compat/xray/formats/fdr_record.h"

enum { PREAMBLE_SIZE = 5 * FDR_METADATA_SIZE };

struct listed_buffer {
	uint64_t start, end; /* from its NewCPU record on */
	uint64_t seconds, first_tsc;
	uint32_t microseconds, pid, tid;
};

struct fdr_decoder {
	struct xray_decoder decoder;
	struct fdr_file file;
	VEC(struct listed_buffer) buffers;
	size_t next;
	uint32_t thread;
	enum fdr_type previous;
	uint64_t time;
	struct xray_fields fields; /* XRay lets a record inherit these from those before it */
	struct error first_damage;
	uint64_t damaged;
};

static void note_damage(struct fdr_decoder *fdr, struct xray_log *log, const struct error *cause)
{
	if (!fdr->damaged++)
		fdr->first_damage = *cause;
	/* A cut at the end of the file is no gap: no later exit can be missing its entry. */
	log->has_gaps |= cause->kind != ERROR_TRUNCATED || fdr->file.end < fdr->file.view.file.size;
}

static bool read_in_order(struct fdr_file *file, enum fdr_type previous, struct fdr_record *out,
			  struct error *err)
{
	uint64_t start = file->offset;
	struct error order;
	return fdr_read(file, out, err) &&
	       (fdr_may_follow(previous, out->type, &order) ||
		fail(err, ERROR_CORRUPT, "The record at offset %" PRIu64 " is out of place. %s",
		     start, order.text));
}

static bool read_preamble(struct fdr_file *file, struct listed_buffer *out, struct error *err)
{
	struct fdr_record record = { .type = FDR_NOTHING };
	*out = (struct listed_buffer){ .end = file->end };
	/* Limit the read, or junk that looks like a large event would be loaded at every try. */
	file->end = MIN(file->end, file->offset + PREAMBLE_SIZE);
	while (record.type != FDR_NEW_CPU) {
		out->start = file->offset;
		if (!read_in_order(file, record.type, &record, err))
			return false;
		if (record.type == FDR_NEW_BUFFER) {
			out->tid = (uint32_t)record.id;
			out->pid = file->header.version == 2 ? out->tid : 0;
		} else if (record.type == FDR_PID) {
			out->pid = (uint32_t)record.id;
		} else if (record.type == FDR_WALL_TIME) {
			out->seconds = record.value;
			out->microseconds = record.microseconds;
		}
	}
	out->first_tsc = record.value;
	file->end = out->end;
	return true;
}

/* From version 3 a buffer gives its size, so only its first bytes are read. */
static void list_sized_buffers(struct fdr_decoder *fdr, struct xray_log *log)
{
	struct fdr_file *file = &fdr->file;
	const uint64_t size = file->view.file.size;
	struct fdr_record extents;
	struct listed_buffer buffer;
	struct error cause;
	for (bool searching = false;
	     file->offset < size && fdr->buffers.count <= TRACE_CHUNK_LIMIT;) {
		uint64_t start = file->end = file->offset;
		const uint8_t *first = file_view_at(&file->view, start, 1);
		file->view.read_ahead_end =
			!searching && first && *first == FDR_EXTENTS * 2 + 1 ? start : UINT64_MAX;
		file_view_at(&file->view, start, (size_t)MIN(PREAMBLE_SIZE, size - start));
		if (!fdr_scan(file, &extents, &cause)) {
			note_damage(fdr, log, &cause);
			return;
		}
		uint64_t body = file->offset;
		/* A little padding between buffers is fine, but this much may be a damaged one. */
		if (!searching && body - start > PREAMBLE_SIZE + FDR_METADATA_SIZE) {
			error_set(&cause, ERROR_CORRUPT,
				  "No buffer begins where one should, at offset %" PRIu64 ".",
				  start);
			note_damage(fdr, log, &cause);
			searching = true;
		}
		if (!extents.value)
			continue;
		if (!read_preamble(file, &buffer, &cause)) {
			if (!searching)
				note_damage(fdr, log, &cause);
			searching = true;
			file->offset = body - FDR_METADATA_SIZE + 1;
			continue;
		}
		if (extents.value > size - body)
			trace_warn(&log->trace,
				   "the log is cut short inside the buffer at byte %" PRIu64,
				   body - FDR_METADATA_SIZE);
		vec_push(&fdr->buffers, buffer);
		searching = false;
		file->offset = file->end;
		file->view.read_ahead_end = file->end + PREAMBLE_SIZE;
	}
}

/* Before version 3, the only way to find the next buffer is to read every record. */
static void list_unsized_buffers(struct fdr_decoder *fdr, struct xray_log *log)
{
	struct fdr_file *file = &fdr->file;
	struct fdr_record record;
	struct listed_buffer buffer;
	struct error cause;
	file->end = file->view.read_ahead_end = file->view.file.size;
	while (file->offset < file->end && fdr->buffers.count <= TRACE_CHUNK_LIMIT) {
		uint64_t start = file->offset;
		bool sound = fdr_read(file, &record, &cause);
		if (sound && record.type != FDR_NEW_BUFFER)
			continue;
		if (fdr->buffers.count)
			vec_last(&fdr->buffers)->end = start;
		file->offset = start;
		if (!sound || !read_preamble(file, &buffer, &cause)) {
			note_damage(fdr, log, &cause);
			return;
		}
		vec_push(&fdr->buffers, buffer);
	}
}

static int compare_buffers(const void *left, const void *right)
{
	const struct listed_buffer *a = left, *b = right;
	const uint64_t keys[][2] = {
		{ a->pid, b->pid },
		{ a->tid, b->tid },
		{ a->seconds, b->seconds },
		{ a->microseconds, b->microseconds },
		{ a->first_tsc, b->first_tsc },
	};
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i][0] != keys[i][1])
			return COMPARE(keys[i][0], keys[i][1]);
	return COMPARE(a->start, b->start);
}

static bool open_next_buffer(struct fdr_decoder *fdr, struct xray_log *log)
{
	if (fdr->next == fdr->buffers.count)
		return false;
	const struct listed_buffer *buffer = &fdr->buffers.items[fdr->next++];
	uint32_t thread = xray_log_thread(log, buffer->pid, buffer->tid);
	if (thread != fdr->thread)
		fdr->fields = (struct xray_fields){ 0 };
	fdr->thread = thread;
	fdr->previous = FDR_PID;
	fdr->file.offset = buffer->start;
	fdr->file.end = fdr->file.view.read_ahead_end = buffer->end;
	return true;
}

/* The fast path: takes the next little-endian function records that are in memory. */
static size_t take_functions(struct fdr_decoder *fdr, struct xray_log *log)
{
	enum { NOT_A_FUNCTION = 1 | 4 << 1 };
	struct fdr_file *file = &fdr->file;
	const uint8_t *record = file_view_at(&file->view, file->offset, FDR_FUNCTION_SIZE);
	if (!record || file->header.big_endian)
		return 0;
	uint64_t bytes = MIN(file_view_left(&file->view, file->offset), file->end - file->offset);
	size_t count = MIN((size_t)bytes / FDR_FUNCTION_SIZE, XRAY_BATCH_EVENTS - log->count);
	struct event *first = log->events + log->count, *event = first;
	struct xray_fields fields = fdr->fields, *out = log->fields + log->count;
	for (uint64_t time = fdr->time; event < first + count && !(*record & NOT_A_FUNCTION);
	     event++, record += FDR_FUNCTION_SIZE) {
		uint32_t head = load_le32(record);
		event->time = time += load_le32(record + 4);
		fields.id = (int32_t)(head >> 4);
		*out++ = fields;
		event->kind = xray_event_kind(head >> 1);
		event->function = xray_log_function(log, fields.id);
	}
	count = (size_t)(event - first);
	if (count) {
		fdr->time = event[-1].time;
		fdr->fields = fields;
		fdr->previous = FDR_FUNCTION;
	}
	log->count += count;
	file->offset += count * FDR_FUNCTION_SIZE;
	return count;
}

static void take_event(struct fdr_decoder *fdr, struct xray_log *log,
		       const struct fdr_record *record)
{
	bool typed = record->type == FDR_TYPED_EVENT;
	fdr->time += (uint64_t)record->delta;
	fdr->fields.type = typed ? record->event_type : fdr->fields.type;
	struct xray_fields fields = fdr->fields;
	bool has_own_time = !typed && log->header.version < XRAY_FDR_VERSION;
	fields.cpu = has_own_time ? record->cpu : fields.cpu;
	xray_log_add_event(log, has_own_time ? record->value : fdr->time, fields,
			   typed ? NOTE_TYPED : NOTE_CUSTOM, record->data, record->size);
}

static bool take_record(struct fdr_decoder *fdr, struct xray_log *log, struct error *err)
{
	struct fdr_record record;
	uint64_t start = fdr->file.offset;
	if (!read_in_order(&fdr->file, fdr->previous, &record, err))
		return false;
	fdr->previous = record.type;
	switch (record.type) {
	case FDR_FUNCTION:
		fdr->time += (uint64_t)record.delta;
		fdr->fields.id = record.id;
		xray_log_add_function(log, fdr->time, fdr->fields, record.kind);
		return true;
	case FDR_ARGUMENT:
		xray_log_add_argument(log, fdr->time, record.value);
		return true;
	case FDR_CUSTOM_EVENT:
	case FDR_TYPED_EVENT:
		take_event(fdr, log, &record);
		return true;
	case FDR_NEW_CPU:
		fdr->fields.cpu = record.cpu;
		fdr->time = record.value;
		return true;
	case FDR_TSC_WRAP:
		fdr->time = record.value;
		return true;
	default:
		fdr->file.offset = fdr->file.end;
		return log->header.version < 3 ||
		       fail(err, ERROR_CORRUPT,
			    "A buffer begins inside another, at offset %" PRIu64 ".", start);
	}
}

static bool fdr_fill(struct xray_decoder *decoder, struct xray_log *log)
{
	struct fdr_decoder *fdr = (struct fdr_decoder *)decoder;
	struct fdr_file *file = &fdr->file;
	struct error cause;
	if (file->offset >= file->end && !open_next_buffer(fdr, log)) {
		if (fdr->damaged)
			trace_warn(&log->trace, "records are left out at %s damaged place%s. %s",
				   units_count(fdr->damaged).text, plural(fdr->damaged),
				   fdr->first_damage.text);
		return false;
	}
	log->thread = fdr->thread;
	while (file->offset < file->end && xray_log_has_room(log)) {
		if (!take_functions(fdr, log) && !take_record(fdr, log, &cause)) {
			note_damage(fdr, log, &cause);
			file->offset = file->end;
		}
	}
	return true;
}

static void fdr_destroy(struct xray_decoder *decoder)
{
	struct fdr_decoder *fdr = (struct fdr_decoder *)decoder;
	file_view_close(&fdr->file.view);
	vec_free(&fdr->buffers);
	free(fdr);
}

bool xray_fdr_open(struct xray_log *log, struct file file, struct error *err)
{
	struct fdr_decoder *fdr = xcalloc(1, sizeof *fdr);
	fdr->decoder = (struct xray_decoder){ fdr_fill, fdr_destroy };
	fdr->file = (struct fdr_file){ .view.file = file,
				       .header = log->header,
				       .offset = XRAY_HEADER_SIZE };
	log->decoder = &fdr->decoder;
	(log->header.version >= 3 ? list_sized_buffers : list_unsized_buffers)(fdr, log);
	vec_sort(&fdr->buffers, compare_buffers);
	fdr->file.offset = fdr->file.end = 0;
	if (fdr->buffers.count > TRACE_CHUNK_LIMIT)
		return trace_fail_limit(&log->trace, TRACE_CHUNK_LIMIT, "buffers", err);
	if (!fdr->buffers.count && fdr->damaged)
		return fail(err, ERROR_CORRUPT, "%s has no readable buffer. %s", log->trace.path,
			    fdr->first_damage.text);
	return fdr->buffers.count ||
	       fail(err, ERROR_TRUNCATED, "%s holds a header and no records", log->trace.path);
}
