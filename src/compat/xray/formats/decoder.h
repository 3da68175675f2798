/* What the decoder of each of XRay's formats is and uses. Private to src/trace. */
#pragma once

#include "compat/xray/formats/file_view.h"
#include "compat/xray/formats/log.h"

struct xray_decoder {
	/* Adds records of one thread to the log's empty batch, possibly none. False at the end. */
	bool (*fill)(struct xray_decoder *decoder, struct xray_log *log);
	void (*destroy)(struct xray_decoder *decoder);
};

/* Each sets `log->decoder` and takes over `file`, also on failure. The first two need the header.
 */
bool xray_basic_open(struct xray_log *log, struct file file, struct error *err);
bool xray_fdr_open(struct xray_log *log, struct file file, struct error *err);
bool xray_yaml_open(struct xray_log *log, struct file file, struct error *err);
bool xray_fluoro_open(struct xray_log *log, struct file file, struct error *err);
/* Fills `trace.paths` and sets no decoder. */
bool xray_profile_read(struct xray_log *log, struct file file, struct error *err);
/* Reads all of the log's decoder, and takes its place. */
bool xray_sorter_open(struct xray_log *log, struct error *err);

/* Empties the batch and fills it. False at the end of the file, or on failure. */
bool xray_log_fill(struct xray_log *log);
/* Past the limits these set the trace's failure. */
uint32_t xray_log_thread(struct xray_log *log, uint32_t pid, uint32_t tid);
uint32_t xray_log_find_function(struct xray_log *log, int32_t id);
void xray_log_add_argument(struct xray_log *log, uint64_t time, uint64_t value);
/* `event` gives the time and the fields. */
void xray_log_add_event(struct xray_log *log, struct event event, enum note_type type,
			const void *data, size_t size);

static inline uint32_t xray_log_function(struct xray_log *log, int32_t id)
{
	if (likely((uint32_t)id < log->by_small_id.count && log->by_small_id.items[id]))
		return log->by_small_id.items[id] - 1;
	return xray_log_find_function(log, id);
}

static inline bool xray_log_has_room(const struct xray_log *log)
{
	return log->count < XRAY_BATCH_EVENTS && log->payloads.count < WINDOW_SIZE;
}

/* From the 0 to 3 of a function record. */
static inline uint32_t xray_event_kind(uint32_t kind)
{
	static const uint8_t kinds[] = { EVENT_ENTRY, EVENT_EXIT, EVENT_TAIL,
					 EVENT_ENTRY_ARGUMENT };
	return kinds[kind & 3];
}
