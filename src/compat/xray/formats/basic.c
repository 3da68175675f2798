/* Decodes XRay's basic mode, where each record has 32 bytes and names its own thread. Runs of
 * function records take a fast loop; arguments and damage are handled one record at a time. */
#include <inttypes.h>

#include "base/units.h"
#include "compat/xray/formats/decoder.h"

enum { RECORD_SIZE = XRAY_BASIC_RECORD_SIZE, ARGUMENT_RECORD = 1 };

/* The bits of a record's first word that are zero in a function record. */
#define NOT_A_FUNCTION UINT32_C(0xfc00ffff)

struct basic_decoder {
	struct xray_decoder decoder;
	struct file_view view;
	uint64_t offset;
	uint64_t owner_mask; /* before version 3 the process id is junk */

	/* The last function record, to which arguments belong. */
	bool has_last;
	uint64_t last_owner;
	struct xray_record last;

	uint64_t damaged, first_damage;
	const char *first_cause;
};

static ALWAYS_INLINE uint32_t load32(const uint8_t *bytes, bool big_endian)
{
	return big_endian ? __builtin_bswap32(load_le32(bytes)) : load_le32(bytes);
}

static ALWAYS_INLINE uint64_t load64(const uint8_t *bytes, bool big_endian)
{
	return big_endian ? __builtin_bswap64(load_le64(bytes)) : load_le64(bytes);
}

/* A record's owner is its thread id, with the process id in the upper half. */
static ALWAYS_INLINE uint64_t load_owner(const uint8_t *bytes, bool big_endian)
{
	return big_endian ? map_pair(load32(bytes + 4, true), load32(bytes, true))
			  : load_le64(bytes);
}

/* Takes function records until the thread changes, and returns how many. */
static ALWAYS_INLINE size_t take_functions(struct basic_decoder *basic, struct xray_log *log,
					   const uint8_t *record, size_t count, bool big_endian)
{
	const uint64_t owner = basic->last_owner, mask = basic->owner_mask;
	const uint32_t *known = log->by_small_id.items;
	size_t known_count = log->by_small_id.count;
	struct event *first = log->events + log->count, *event = first;
	struct xray_fields *fields = log->fields + log->count;
	for (; event < first + count; event++, record += RECORD_SIZE) {
		uint32_t head = load_le32(record);
		if (unlikely((head & NOT_A_FUNCTION) ||
			     (load_owner(record + 16, big_endian) & mask) != owner))
			break;
		int32_t id = (int32_t)load32(record + 4, big_endian);
		event->time = load64(record + 8, big_endian);
		*fields++ = (struct xray_fields){ id, (uint8_t)(head >> 16), 0 };
		event->kind = xray_event_kind(head >> 24);
		if (likely((uint32_t)id < known_count && known[id])) {
			event->function = known[id] - 1;
		} else {
			event->function = xray_log_function(log, id);
			known = log->by_small_id.items;
			known_count = log->by_small_id.count;
		}
	}
	log->count += (size_t)(event - first);
	return (size_t)(event - first);
}

static void skip_damage(struct basic_decoder *basic, struct xray_log *log, const char *cause)
{
	if (!basic->damaged++) {
		basic->first_damage = basic->offset;
		basic->first_cause = cause;
	}
	log->has_gaps = true;
}

static void take_other(struct basic_decoder *basic, struct xray_log *log, const uint8_t *record)
{
	bool big_endian = log->header.big_endian;
	unsigned type = big_endian ? __builtin_bswap16(load_le16(record)) : load_le16(record);
	if (type != ARGUMENT_RECORD)
		skip_damage(basic, log, type ? "has an unknown type" : "has an unknown kind");
	else if (!basic->has_last ||
		 (int32_t)load32(record + 4, big_endian) != basic->last.fields.id ||
		 (load_owner(record + 8, big_endian) & basic->owner_mask) != basic->last_owner)
		skip_damage(basic, log, "is an argument that does not follow its function");
	else
		xray_log_add_argument(log, basic->last.time, load64(record + 16, big_endian));
}

static void finish(const struct basic_decoder *basic, struct xray_log *log)
{
	struct trace *trace = &log->trace;
	if (basic->damaged) {
		char *text = xasprintf("%s damaged record%s left out; the first, at byte %" PRIu64
				       ", %s",
				       units_count(basic->damaged).text, plural(basic->damaged),
				       basic->first_damage, basic->first_cause);
		if (basic->has_last)
			trace_warn(trace, "%s", text);
		else
			error_set(&trace->failure, ERROR_CORRUPT, "%s: %s", trace->path, text);
		free(text);
	}
	if (basic->offset < basic->view.file.size)
		trace_warn(trace, "the log is cut short inside the record at byte %" PRIu64,
			   basic->offset);
}

static bool basic_fill(struct xray_decoder *decoder, struct xray_log *log)
{
	struct basic_decoder *basic = (struct basic_decoder *)decoder;
	bool big_endian = log->header.big_endian;
	while (xray_log_has_room(log)) {
		const uint8_t *record = file_view_at(&basic->view, basic->offset, RECORD_SIZE);
		if (!record)
			break;
		if (load_le32(record) & NOT_A_FUNCTION) {
			take_other(basic, log, record);
			basic->offset += RECORD_SIZE;
			continue;
		}
		uint64_t owner = load_owner(record + 16, big_endian) & basic->owner_mask;
		if (log->count && owner != basic->last_owner)
			break;
		log->thread = xray_log_thread(log, (uint32_t)(owner >> 32), (uint32_t)owner);
		basic->last_owner = owner;
		size_t count = MIN(file_view_left(&basic->view, basic->offset) / RECORD_SIZE,
				   XRAY_BATCH_EVENTS - log->count);
		count = big_endian ? take_functions(basic, log, record, count, true)
				   : take_functions(basic, log, record, count, false);
		basic->offset += count * RECORD_SIZE;
		basic->last = xray_log_record(log, &log->events[log->count - 1]);
		basic->has_last = true;
	}
	if (!log->count)
		finish(basic, log);
	return log->count;
}

static void basic_destroy(struct xray_decoder *decoder)
{
	file_view_close(&((struct basic_decoder *)decoder)->view);
	free(decoder);
}

bool xray_basic_open(struct xray_log *log, struct file file, struct error *err)
{
	struct basic_decoder *basic = xmalloc(sizeof *basic);
	*basic = (struct basic_decoder){
		.decoder = { basic_fill, basic_destroy },
		.view = { .file = file, .read_ahead_end = UINT64_MAX },
		.offset = XRAY_HEADER_SIZE,
		.owner_mask = log->header.version >= 3 ? UINT64_MAX : UINT32_MAX,
	};
	log->decoder = &basic->decoder;
	return file.size >= XRAY_HEADER_SIZE + RECORD_SIZE ||
	       fail(err, ERROR_TRUNCATED, "%s holds a header and no records", log->trace.path);
}
