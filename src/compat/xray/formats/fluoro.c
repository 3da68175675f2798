/* Presents a Fluoro trace as an XRay log, so that fluoro-xray can read it. A function's id is its
 * index in the catalog plus 1, and a tick is a nanosecond. */
#include "base/cursor.h"
#include "compat/xray/formats/decoder.h"

struct native_adapter {
	struct xray_decoder decoder;
	struct trace *trace;
};

static void take_note(struct xray_log *log, uint64_t time, const struct note *note)
{
	struct cursor payload = cursor_over(note->data, note->size);
	uint64_t first = cursor_uint(&payload, 8);
	if (note->type == NOTE_ARGUMENT) {
		xray_log_add_argument(log, time, first);
	} else if (note->type == NOTE_CUSTOM || note->type == NOTE_TYPED) {
		struct note data = xray_event_data(note);
		uint16_t type = note->type == NOTE_TYPED ? (uint16_t)cursor_uint(&payload, 8) : 0;
		xray_log_add_event(log, time, (struct xray_fields){ .type = type }, note->type,
				   data.data, data.size);
	}
}

static bool adapter_fill(struct xray_decoder *decoder, struct xray_log *log)
{
	struct trace *trace = ((struct native_adapter *)decoder)->trace;
	struct batch batch;
	if (!trace->ops->peek(trace, &batch)) {
		vec_each (warning, &trace->warnings)
			trace_warn(&log->trace, "%s", *warning);
		return false;
	}
	log->thread = xray_log_thread(log, trace_pid_of(trace, batch.thread),
				      trace->threads.items[batch.thread].tid);
	log->has_gaps |= batch.after_gap;
	size_t taken = 0;
	for (; taken < batch.count && xray_log_has_room(log); taken++) {
		const struct event *event = &batch.events[taken];
		struct xray_fields fields = { .id = (int32_t)event->function + 1 };
		bool is_tail = event->kind != EVENT_ENTRY && event->kind != EVENT_EXIT;
		/* A tail call that has no time of its own happened just before the next event. */
		bool untimed = (event->kind == EVENT_TAIL || event->kind == EVENT_TAIL_WATCHED) &&
			       taken + 1 < batch.count;
		if (event->kind == EVENT_NOTE)
			take_note(log, event->time, &batch.notes[event->function]);
		else if (event->kind != EVENT_RETURN)
			xray_log_add(log, (struct xray_record){
						  event[untimed].time, fields, event->function,
						  is_tail ? EVENT_TAIL : event->kind });
	}
	trace->ops->consume(trace, taken);
	return true;
}

static void adapter_destroy(struct xray_decoder *decoder)
{
	trace_close(((struct native_adapter *)decoder)->trace);
	free(decoder);
}

bool xray_fluoro_open(struct xray_log *log, struct file file, struct error *err)
{
	file_close(&file);
	struct trace *trace = trace_open(log->trace.path, log->trace.catalog, err);
	if (!trace)
		return false;
	struct native_adapter *adapter = xmalloc(sizeof *adapter);
	*adapter = (struct native_adapter){ { adapter_fill, adapter_destroy }, trace };
	log->decoder = &adapter->decoder;
	log->header = (struct xray_header){ .version = XRAY_BASIC_VERSION,
					    .constant_tsc = true,
					    .nonstop_tsc = true,
					    .frequency = 1000000000 };
	return true;
}
