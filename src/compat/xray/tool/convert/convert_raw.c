/* Writes a little-endian log of XRay's basic mode. */
#include "base/units.h"
#include "compat/xray/tool/convert/convert.h"

enum { RECORD_FUNCTION, RECORD_ARGUMENT };

static void put_words(struct output *output, uint64_t head, uint64_t second, uint64_t third)
{
	const uint64_t words[] = { htole64(head), htole64(second), htole64(third), 0 };
	output_write(output, words, sizeof words);
}

static uint32_t kind_number(uint32_t kind)
{
	return kind == EVENT_ENTRY ? 0 : kind == EVENT_EXIT ? 1 : kind == EVENT_TAIL ? 2 : 3;
}

/* A function record is held back until the next one, because an argument changes its kind. */
struct raw_converter {
	struct output *output;
	struct xray_record last;
	uint64_t owner;
	bool waiting, takes_arguments;
};

static void put_waiting(struct raw_converter *raw)
{
	const struct xray_record *last = &raw->last;
	uint32_t head =
		RECORD_FUNCTION | (last->fields.cpu & 0xffU) << 16 | kind_number(last->kind) << 24;
	if (raw->waiting)
		put_words(raw->output, map_pair((uint32_t)last->fields.id, head), last->time,
			  raw->owner);
	raw->waiting = false;
}

static void put_argument(struct raw_converter *raw, const struct note *note)
{
	if (raw->last.kind == EVENT_ENTRY)
		raw->last.kind = EVENT_ENTRY_ARGUMENT;
	put_waiting(raw);
	put_words(raw->output, map_pair((uint32_t)raw->last.fields.id, RECORD_ARGUMENT), raw->owner,
		  load_le64(note->data));
}

bool convert_to_raw(struct tool_input *input, bool symbolize, struct output *output,
		    struct error *err)
{
	const struct xray_header *header = &input->log->header;
	struct trace *trace = &input->log->trace;
	struct raw_converter raw = { .output = output };
	uint32_t version = header->type == XRAY_BASIC ? MIN(header->version, XRAY_BASIC_VERSION)
						      : XRAY_BASIC_VERSION;
	uint64_t dropped = 0;
	(void)symbolize;
	put_words(output, map_pair(header->constant_tsc | 2U * header->nonstop_tsc, version),
		  header->frequency, 0);
	for (struct batch batch; trace->ops->peek(trace, &batch);
	     trace->ops->consume(trace, batch.count)) {
		uint64_t owner = map_pair(version >= 3 ? trace_pid_of(trace, batch.thread) : 0,
					  trace->threads.items[batch.thread].tid);
		for (const struct event *event = batch.events; event < batch.events + batch.count;
		     event++) {
			if (event->kind != EVENT_NOTE) {
				put_waiting(&raw);
				raw = (struct raw_converter){ output,
							      xray_log_record(input->log, event),
							      owner, true, true };
			} else if (batch.notes[event->function].type != NOTE_ARGUMENT) {
				raw.takes_arguments = false;
				dropped++;
			} else if (raw.takes_arguments) {
				put_argument(&raw, &batch.notes[event->function]);
			}
		}
	}
	put_waiting(&raw);
	if (dropped)
		trace_warn(trace, "%s custom or typed event%s left out: a basic log has none",
			   units_count(dropped).text, plural(dropped));
	return convert_finished(trace, err);
}
