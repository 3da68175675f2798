#include "record/flight/window.h"

void window_add(struct flight_window *window, struct checkpointer *shared,
		struct recorded_stream *stream)
{
	const struct ring *ring = &stream->ring;
	struct checkpoint *point = &stream->checkpoint;
	struct thread_window thread = { .owner = point->owner,
					.position = point->position,
					.ticks = stream->ticks };
	for (size_t i = ring->first; i < ring->segments.count; i++) {
		ring->segments.items[i]->users++;
		vec_push(&thread.segments, ring->segments.items[i]);
	}
	const struct ring_segment *first = thread.segments.count ? thread.segments.items[0] : NULL;
	if (first) {
		thread.position = first->position;
		thread.ticks = first->ticks;
	}
	if (thread.position || checkpoint_depth(shared, point))
		thread.checkpoint = checkpoint_slots(shared, point, thread.ticks);
	vec_push(&window->threads, thread);
}

static void write_checkpoint(const struct thread_window *thread, struct chunker *chunker)
{
	struct slot_run run = { &thread->owner,
				thread->position,
				thread->ticks,
				thread->checkpoint.items,
				(uint32_t)thread->checkpoint.count,
				0 };
	if (run.count && !(thread->segments.count && thread->segments.items[0]->written))
		chunker_checkpoint(chunker, &run);
}

bool window_write(struct flight_window *window, struct chunker *chunker, uint64_t slots)
{
	for (; window->next_thread < window->threads.count; window->next_thread++) {
		const struct thread_window *thread = &window->threads.items[window->next_thread];
		if (!slots)
			return false;
		if (!window->next_segment)
			write_checkpoint(thread, chunker);
		for (; window->next_segment < thread->segments.count; window->next_segment++) {
			struct ring_segment *segment = thread->segments.items[window->next_segment];
			struct slot_run run = segment_run(segment, &thread->owner);
			if (!slots)
				return false;
			if (!segment->written)
				chunker_add(chunker, &run, true);
			slots -= segment->written ? 0 : MIN(slots, run.count);
			segment->written = true;
		}
		window->next_segment = 0;
	}
	chunker_flush(chunker);
	return true;
}

void window_free(struct flight_window *window)
{
	vec_each (thread, &window->threads) {
		vec_each (segment, &thread->segments)
			segment_release(*segment);
		vec_free(&thread->segments);
		vec_free(&thread->checkpoint);
	}
	vec_free(&window->threads);
}
