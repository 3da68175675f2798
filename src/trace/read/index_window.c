#include "trace/read/index_window.h"

struct entry_range index_window_of_thread(const struct trace_clock *clock,
					  struct entry_range entries, struct time_window window)
{
	struct entry_range needed = entries;
	for (const struct index_entry *entry = entries.first; entry < needed.end; entry++) {
		uint64_t time = clock_time(clock, entry->first_ticks);
		if (time > window.to)
			needed.end = entry == entries.first ? entry : entry + 1;
		else if (entry->ends_before_window)
			needed.first = needed.end;
		else if (entry->is_checkpoint && time < window.from && needed.first < entry)
			needed.first = entry;
	}
	return needed;
}

void index_window_cut(struct trace_index *index, struct trace *trace, struct time_window window)
{
	index_sort(index);
	const struct index_entry *end = index->entries.items + index->entries.count;
	struct entry_range own = { .end = index->entries.items };
	index->entries.count = trace->threads.count = 0;
	while (own.end < end) {
		own.first = own.end;
		uint32_t thread = own.first->thread;
		while (own.end < end && own.end->thread == thread)
			own.end++;
		struct entry_range needed = index_window_of_thread(&index->clock, own, window);
		for (const struct index_entry *entry = needed.first; entry < needed.end; entry++) {
			index->entries.items[index->entries.count++] = *entry;
			vec_last(&index->entries)->thread = (uint32_t)trace->threads.count;
		}
		if (needed.first < needed.end)
			trace->threads.items[trace->threads.count++] = trace->threads.items[thread];
	}
}

static bool is_toggle(const struct control_event *event)
{
	return event->kind == CONTROL_PAUSE || event->kind == CONTROL_RESUME ||
	       event->kind == CONTROL_DROP || event->kind == CONTROL_RESTORE;
}

void index_window_cut_control(const struct trace_clock *clock, control_vec *events,
			      struct time_window window)
{
	struct map last = {
		0
	}; /* kind and subject to the ticks + 1 of the last before the window */
	vec_each (event, events) {
		uint64_t key = map_pair(event->kind, event->subject);
		if (is_toggle(event) && clock_time(clock, event->ticks) < window.from &&
		    event->ticks >= map_get(&last, key))
			map_put(&last, key, event->ticks + 1);
	}
	size_t kept = 0;
	vec_each (event, events) {
		uint64_t time = clock_time(clock, event->ticks);
		bool needed = time >= window.from && time <= window.to;
		if (is_toggle(event))
			needed |= map_get(&last, map_pair(event->kind, event->subject)) ==
				  event->ticks + 1;
		else if (event->kind == CONTROL_TRIGGER)
			needed = time >= window.from &&
				 clock_time(clock, event->ticks - event->value) <= window.to;
		else if (event->kind != CONTROL_SNAPSHOT)
			needed = true;
		if (needed)
			events->items[kept++] = *event;
	}
	events->count = kept;
	map_free(&last);
}
