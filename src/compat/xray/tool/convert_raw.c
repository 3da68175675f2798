/* Writes a little-endian log of XRay's basic mode. */
#include "base/units.h"
#include "compat/xray/tool/convert.h"

enum { RECORD_FUNCTION, RECORD_ARGUMENT };

static void put_words(struct output *output, uint64_t head, uint64_t second, uint64_t third)
{
	const uint64_t words[] = { htole64(head), htole64(second), htole64(third), 0 };
	output_commit(output, mempcpy(output_reserve(output, sizeof words), words, sizeof words));
}

static uint32_t kind_number(uint32_t kind)
{
	return kind == EVENT_ENTRY ? 0 : kind == EVENT_EXIT ? 1 : kind == EVENT_TAIL ? 2 : 3;
}

/* A function record waits for the next one, because an argument changes an entry's kind. */
struct raw {
	struct output *output;
	struct event last;
	uint64_t owner;
	bool waiting, takes_arguments;
};

static void put_waiting(struct raw *raw)
{
	const struct event *event = &raw->last;
	struct xray_fields fields = xray_fields_of(event);
	uint32_t head =
		RECORD_FUNCTION | (fields.cpu & 0xffU) << 16 | kind_number(event->kind) << 24;
	if (raw->waiting)
		put_words(raw->output, map_pair((uint32_t)fields.id, head), event->time,
			  raw->owner);
	raw->waiting = false;
}

static void put_argument(struct raw *raw, const struct note *note)
{
	if (raw->last.kind == EVENT_ENTRY)
		raw->last.kind = EVENT_ENTRY_ARGUMENT;
	put_waiting(raw);
	put_words(raw->output, map_pair((uint32_t)xray_fields_of(&raw->last).id, RECORD_ARGUMENT),
		  raw->owner, load_le64(note->data));
}

bool convert_to_raw(struct input *input, bool symbolize, struct output *output, struct error *err)
{
	const struct xray_header *header = &input->log->header;
	struct trace *trace = &input->log->trace;
	struct raw raw = { .output = output };
	uint32_t version = header->type == XRAY_BASIC ? MIN(header->version, XRAY_BASIC_VERSION)
						      : XRAY_BASIC_VERSION;
	uint64_t dropped = 0;
	(void)symbolize;
	put_words(output, map_pair(header->constant_tsc | 2U * header->nonstop_tsc, version),
		  header->frequency, 0);
	for (struct batch batch; trace->ops->peek(trace, &batch);
	     trace->ops->consume(trace, batch.count)) {
		const struct trace_thread *thread = &trace->threads.items[batch.thread];
		uint32_t pid = version >= 3 ? trace->processes.items[thread->process].pid : 0;
		for (const struct event *event = batch.events; event < batch.events + batch.count;
		     event++) {
			if (event->kind != EVENT_NOTE) {
				put_waiting(&raw);
				raw = (struct raw){ output, *event, map_pair(pid, thread->tid),
						    true, true };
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
