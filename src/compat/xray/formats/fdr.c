/* XRay's FDR mode. Buffers lie in any order, so a first pass lists them; each thread's are then
 * read from oldest to newest. */
#include <inttypes.h>

#include "base/units.h"
#include "compat/xray/formats/decoder.h"
#include "compat/xray/formats/fdr_record.h"

enum { PREAMBLE_SIZE = 5 * FDR_METADATA_SIZE };

struct buffer {
	uint64_t start, end; /* from its NewCPU record on */
	uint64_t seconds, first_tsc;
	uint32_t microseconds, pid, tid;
};

struct fdr {
	struct xray_decoder decoder;
	struct fdr_file file;
	VEC(struct buffer) buffers;
	size_t next;
	uint32_t thread;
	enum fdr_type previous;
	uint64_t time;
	struct xray_fields fields; /* XRay lets a record inherit these from those before it */
	struct error first_damage;
	uint64_t damaged;
};

static void note_damage(struct fdr *fdr, struct xray_log *log, const struct error *cause)
{
	if (!fdr->damaged++)
		fdr->first_damage = *cause;
	/* Nothing follows the end of the file, so a cut there cannot orphan an exit. */
	log->has_gaps |=
		cause->kind != ERROR_TRUNCATED || fdr->file.end < fdr->file.window.file.size;
}

static bool read_in_turn(struct fdr_file *file, enum fdr_type previous, struct fdr_record *out,
			 struct error *err)
{
	uint64_t start = file->offset;
	struct error order;
	return fdr_read(file, out, err) &&
	       (fdr_may_follow(previous, out->type, &order) ||
		fail(err, ERROR_CORRUPT, "The record at offset %" PRIu64 " is out of place. %s",
		     start, order.text));
}

static bool read_preamble(struct fdr_file *file, struct buffer *out, struct error *err)
{
	struct fdr_record record = { .type = FDR_NOTHING };
	*out = (struct buffer){ .end = file->end };
	/* Junk that looks like a large event must not be loaded at every byte that is tried. */
	file->end = MIN(file->end, file->offset + PREAMBLE_SIZE);
	while (record.type != FDR_NEW_CPU) {
		out->start = file->offset;
		if (!read_in_turn(file, record.type, &record, err))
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
static void list_sized_buffers(struct fdr *fdr, struct xray_log *log)
{
	struct fdr_file *file = &fdr->file;
	const uint64_t size = file->window.file.size;
	struct fdr_record extents;
	struct buffer buffer;
	struct error cause;
	for (bool lost = false; file->offset < size && fdr->buffers.count <= TRACE_CHUNK_LIMIT;) {
		uint64_t start = file->end = file->offset;
		const uint8_t *first = window_at(&file->window, start, 1);
		file->window.fence =
			!lost && first && *first == FDR_EXTENTS * 2 + 1 ? start : UINT64_MAX;
		window_at(&file->window, start, (size_t)MIN(PREAMBLE_SIZE, size - start));
		if (!fdr_scan(file, &extents, &cause)) {
			note_damage(fdr, log, &cause);
			return;
		}
		uint64_t body = file->offset;
		/* Other bytes are tolerated between buffers, but these may have been one. */
		if (!lost && body - start > PREAMBLE_SIZE + FDR_METADATA_SIZE) {
			error_set(&cause, ERROR_CORRUPT,
				  "No buffer begins where one should, at offset %" PRIu64 ".",
				  start);
			note_damage(fdr, log, &cause);
			lost = true;
		}
		if (!extents.value)
			continue;
		if (!read_preamble(file, &buffer, &cause)) {
			if (!lost)
				note_damage(fdr, log, &cause);
			lost = true;
			file->offset = body - FDR_METADATA_SIZE + 1;
			continue;
		}
		if (extents.value > size - body)
			trace_warn(&log->trace,
				   "the log is cut short inside the buffer at byte %" PRIu64,
				   body - FDR_METADATA_SIZE);
		vec_push(&fdr->buffers, buffer);
		lost = false;
		file->offset = file->end;
		file->window.fence = file->end + PREAMBLE_SIZE;
	}
}

/* Before that, only reading every record finds the next buffer. */
static void list_unsized_buffers(struct fdr *fdr, struct xray_log *log)
{
	struct fdr_file *file = &fdr->file;
	struct fdr_record record;
	struct buffer buffer;
	struct error cause;
	file->end = file->window.fence = file->window.file.size;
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
	const struct buffer *a = left, *b = right;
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

static bool open_next_buffer(struct fdr *fdr, struct xray_log *log)
{
	if (fdr->next == fdr->buffers.count)
		return false;
	const struct buffer *buffer = &fdr->buffers.items[fdr->next++];
	uint32_t thread = xray_log_thread(log, buffer->pid, buffer->tid);
	if (thread != fdr->thread)
		fdr->fields = (struct xray_fields){ 0 };
	fdr->thread = thread;
	fdr->previous = FDR_PID;
	fdr->file.offset = buffer->start;
	fdr->file.end = fdr->file.window.fence = buffer->end;
	return true;
}

/* The little-endian function records that come next and are in memory. Nearly all time goes here.
 */
static size_t take_functions(struct fdr *fdr, struct xray_log *log)
{
	enum { NOT_A_FUNCTION = 1 | 4 << 1 };
	struct fdr_file *file = &fdr->file;
	const uint8_t *record = window_at(&file->window, file->offset, FDR_FUNCTION_SIZE);
	if (!record || file->header.big_endian)
		return 0;
	uint64_t bytes = MIN(window_left(&file->window, file->offset), file->end - file->offset);
	size_t count = MIN((size_t)bytes / FDR_FUNCTION_SIZE, XRAY_BATCH_EVENTS - log->count);
	struct event *first = log->events + log->count, *event = first;
	struct xray_fields fields = fdr->fields;
	for (uint64_t time = fdr->time; event < first + count && !(*record & NOT_A_FUNCTION);
	     event++, record += FDR_FUNCTION_SIZE) {
		uint32_t head = load_le32(record);
		event->time = time += load_le32(record + 4);
		fields.id = (int32_t)(head >> 4);
		event->sp = xray_fields_pack(fields);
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

static void take_event(struct fdr *fdr, struct xray_log *log, const struct fdr_record *record)
{
	bool typed = record->type == FDR_TYPED_EVENT;
	fdr->time += (uint64_t)record->delta;
	fdr->fields.type = typed ? record->event_type : fdr->fields.type;
	struct event event = { .time = fdr->time, .sp = xray_fields_pack(fdr->fields) };
	if (!typed && log->header.version < XRAY_FDR_VERSION) {
		event.time = record->value;
		event.sp = xray_fields_pack(
			(struct xray_fields){ fdr->fields.id, record->cpu, fdr->fields.type });
	}
	xray_log_add_event(log, event, typed ? NOTE_TYPED : NOTE_CUSTOM, record->data,
			   record->size);
}

static bool take_record(struct fdr *fdr, struct xray_log *log, struct error *err)
{
	struct fdr_record record;
	uint64_t start = fdr->file.offset;
	if (!read_in_turn(&fdr->file, fdr->previous, &record, err))
		return false;
	fdr->previous = record.type;
	switch (record.type) {
	case FDR_FUNCTION:
		fdr->time += (uint64_t)record.delta;
		fdr->fields.id = record.id;
		log->events[log->count++] =
			(struct event){ fdr->time, xray_fields_pack(fdr->fields),
					xray_log_function(log, record.id),
					xray_event_kind(record.kind) };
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
	struct fdr *fdr = (struct fdr *)decoder;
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
	struct fdr *fdr = (struct fdr *)decoder;
	window_close(&fdr->file.window);
	vec_free(&fdr->buffers);
	free(fdr);
}

bool xray_fdr_open(struct xray_log *log, struct file file, struct error *err)
{
	struct fdr *fdr = xcalloc(1, sizeof *fdr);
	fdr->decoder = (struct xray_decoder){ fdr_fill, fdr_destroy };
	fdr->file = (struct fdr_file){ .window.file = file,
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
