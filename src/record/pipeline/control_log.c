#include "record/pipeline/control_log.h"

enum { UNWRITTEN_LIMIT = 1 << 16, OFFS_LIMIT = 1 << 16 };

void control_log_add(struct control_log *control_log, struct control_event event)
{
	if (control_log->offs.count == OFFS_LIMIT) {
		control_log->offs.count /= 2;
		memmove(control_log->offs.items, control_log->offs.items + control_log->offs.count,
			control_log->offs.count * sizeof event);
	}
	if (event.kind == CONTROL_PAUSE || event.kind == CONTROL_DROP)
		vec_push(&control_log->offs, event);
	vec_push(&control_log->unwritten, event);
	if (control_log->unwritten.count >= UNWRITTEN_LIMIT)
		control_log_write(control_log);
}

void control_log_write(struct control_log *control_log)
{
	struct trace_writer *writer = control_log->objects->writer;
	if (!control_log->unwritten.count || !writer->started)
		return;
	uint8_t *payload = xmalloc(control_log->unwritten.count * CONTROL_SIZE_LIMIT),
		*end = payload;
	vec_each (event, &control_log->unwritten) {
		if (event->kind == CONTROL_DROP || event->kind == CONTROL_TRIGGER)
			objects_use(control_log->objects, event->subject);
		end = control_store(end, *event);
	}
	objects_write_names(control_log->objects);
	trace_writer_chunk(writer, (struct chunk_header){ .type = CHUNK_CONTROL }, payload,
			   (size_t)(end - payload));
	control_log->unwritten.count = 0;
	free(payload);
}

struct map control_log_last_offs(const struct control_log *control_log, uint32_t process,
				 uint64_t ticks)
{
	struct map offs = { 0 };
	vec_each (event, &control_log->offs)
		if (event->ticks <= ticks && event->ticks &&
		    (event->kind == CONTROL_DROP || event->subject == process))
			map_put(&offs, event->kind == CONTROL_DROP ? event->subject : 0,
				event->ticks);
	return offs;
}

void control_log_free(struct control_log *control_log)
{
	vec_free(&control_log->unwritten);
	vec_free(&control_log->offs);
}
