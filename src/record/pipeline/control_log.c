#include "record/pipeline/control_log.h"

enum { UNWRITTEN_LIMIT = 1 << 16, OFFS_LIMIT = 1 << 16 };

static void forget_older_offs(struct control_log *control_log)
{
	vec_each (times, &control_log->offs) {
		size_t gone = times->count / 2;
		times->count -= gone;
		memmove(times->items, times->items + gone, times->count * sizeof *times->items);
	}
}

static void remember_off(struct control_log *control_log, struct control_event event)
{
	if (++control_log->off_count % OFFS_LIMIT == 0)
		forget_older_offs(control_log);
	uint64_t number = map_intern(&control_log->offs_of, map_pair(event.kind, event.subject));
	vec_extend(&control_log->offs, number);
	vec_push(&control_log->offs.items[number - 1], event.ticks);
}

void control_log_add(struct control_log *control_log, struct control_event event)
{
	if (event.kind == CONTROL_PAUSE || event.kind == CONTROL_DROP)
		remember_off(control_log, event);
	if (event.kind == CONTROL_PAUSE)
		map_put(&control_log->paused_since, event.subject, MAX(event.ticks, 1));
	else if (event.kind == CONTROL_RESUME)
		map_take(&control_log->paused_since, event.subject);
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
		if (control_is_of_function(event->kind))
			objects_use(control_log->objects, event->subject);
		end = control_store(end, *event);
	}
	objects_write_names(control_log->objects);
	trace_writer_chunk(writer, (struct chunk_header){ .type = CHUNK_CONTROL }, payload,
			   (size_t)(end - payload));
	control_log->unwritten.count = 0;
	free(payload);
}

uint64_t control_log_last_off(const struct control_log *control_log, enum control_kind kind,
			      uint32_t subject, uint64_t ticks)
{
	uint64_t number = map_get(&control_log->offs_of, map_pair(kind, subject));
	if (!number)
		return 0;
	const tick_vec *times = &control_log->offs.items[number - 1];
	size_t low = 0;
	for (size_t high = times->count; low < high;) {
		size_t middle = (low + high) / 2;
		if (times->items[middle] <= ticks)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? times->items[low - 1] : 0;
}

void control_log_free(struct control_log *control_log)
{
	vec_free(&control_log->unwritten);
	vec_each (times, &control_log->offs)
		vec_free(times);
	vec_free(&control_log->offs);
	map_free(&control_log->offs_of);
	map_free(&control_log->paused_since);
}
