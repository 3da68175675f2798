/* The interface between a log and the decoder of each of XRay's formats; private to this folder. A
 * decoder reads its file and adds the records of one thread at a time to the log's batch, with the
 * functions below. The sorter is a decoder too, which wraps another. */
#pragma once

#include "compat/xray/formats/file_view.h"
#include "compat/xray/formats/log.h"

struct xray_decoder {
	/* Adds records of one thread to the log's empty batch, possibly none. False at the end. */
	bool (*fill)(struct xray_decoder *decoder, struct xray_log *log);
	void (*destroy)(struct xray_decoder *decoder);
};

/* Each sets `log->decoder` and takes over `file`, also on failure. The first two expect
 * `log->header` to be filled in. */
bool xray_basic_open(struct xray_log *log, struct file file, struct error *err);
bool xray_fdr_open(struct xray_log *log, struct file file, struct error *err);
bool xray_yaml_open(struct xray_log *log, struct file file, struct error *err);
bool xray_fluoro_open(struct xray_log *log, struct file file, struct error *err);
/* Fills `log->paths` and sets no decoder. */
bool xray_profile_read(struct xray_log *log, struct file file, struct error *err);
/* Reads all of the log's decoder, and takes its place. */
bool xray_sorter_open(struct xray_log *log, struct error *err);

/* Destroys the decoder, and empties the batch. */
void xray_log_unload(struct xray_log *log);
/* Empties the batch and fills it. False at the end of the file, or on failure. */
bool xray_log_fill(struct xray_log *log);
/* These two return an index. Past the limits they set the trace's failure. */
uint32_t xray_log_thread(struct xray_log *log, uint32_t pid, uint32_t tid);
uint32_t xray_log_find_function(struct xray_log *log, int32_t id);
void xray_log_add_argument(struct xray_log *log, uint64_t time, uint64_t value);
void xray_log_add_event(struct xray_log *log, uint64_t time, struct xray_fields fields,
			enum note_type type, const void *data, size_t size);

static inline void xray_log_add(struct xray_log *log, struct xray_record record)
{
	log->fields[log->count] = record.fields;
	log->events[log->count++] = (struct event){ record.time, 0, record.function, record.kind };
}

static inline uint32_t xray_log_function(struct xray_log *log, int32_t id)
{
	if (likely((uint32_t)id < log->by_small_id.count && log->by_small_id.items[id]))
		return log->by_small_id.items[id] - 1;
	return xray_log_find_function(log, id);
}

static inline bool xray_log_has_room(const struct xray_log *log)
{
	return log->count < XRAY_BATCH_EVENTS && log->payloads.count < FILE_VIEW_SIZE;
}

/* Converts the kind of a function record, which files number from 0 to 3. */
static inline uint32_t xray_event_kind(uint32_t kind)
{
	static const uint8_t kinds[] = { EVENT_ENTRY, EVENT_EXIT, EVENT_TAIL,
					 EVENT_ENTRY_ARGUMENT };
	return kinds[kind & 3];
}

static inline void xray_log_add_function(struct xray_log *log, uint64_t time,
					 struct xray_fields fields, uint32_t kind)
{
	xray_log_add(log, (struct xray_record){ time, fields, xray_log_function(log, fields.id),
						xray_event_kind(kind) });
}
