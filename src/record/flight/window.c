#include "record/flight/window.h"

static void claim(struct thread_window *thread)
{
	size_t count = 0;
	if (thread->segments.count && thread->segments.items[0]->written)
		vec_free(&thread->checkpoint);
	vec_each (each, &thread->segments) {
		struct ring_segment *segment = *each;
		if (segment->written) {
			segment_release(segment);
			continue;
		}
		segment->written = true;
		thread->segments.items[count++] = segment;
	}
	thread->segments.count = count;
}

void window_add(struct flight_window *window, struct checkpointer *shared,
		struct recorded_stream *stream)
{
	struct ring *ring = &stream->ring;
	struct checkpoint *point = &stream->checkpoint;
	struct thread_window thread = { .owner = point->owner,
					.position = point->position,
					.ticks = stream->ticks };
	size_t from = MAX(ring->first, ring->unwritten);
	if (stream->claimed && from == ring->segments.count)
		return;
	for (size_t i = from; i < ring->segments.count; i++) {
		ring->segments.items[i]->users++;
		vec_push(&thread.segments, ring->segments.items[i]);
	}
	const struct ring_segment *first = thread.segments.count ? thread.segments.items[0] : NULL;
	if (first) {
		thread.position = first->position;
		thread.ticks = first->ticks;
	}
	if (from == ring->first && (thread.position || checkpoint_depth(shared, point)))
		thread.checkpoint = checkpoint_slots(shared, point, thread.ticks);
	if (window->claims) {
		claim(&thread);
		ring->unwritten = ring->segments.count;
		stream->claimed = true;
	}
	vec_push(&window->threads, thread);
}

void window_claim(struct flight_window *window)
{
	vec_each (thread, &window->threads)
		claim(thread);
	window->claims = true;
}

static void write_checkpoint(const struct thread_window *thread, struct chunker *chunker)
{
	struct slot_run run = { &thread->owner,
				thread->position,
				thread->ticks,
				thread->checkpoint.items,
				(uint32_t)thread->checkpoint.count,
				0 };
	if (run.count)
		chunker_checkpoint(chunker, &run);
}

bool window_write(struct flight_window *window, struct chunker *chunker, uint64_t *slots)
{
	for (; window->next_thread < window->threads.count; window->next_thread++) {
		const struct thread_window *thread = &window->threads.items[window->next_thread];
		if (!*slots)
			return false;
		if (!window->next_segment)
			write_checkpoint(thread, chunker);
		for (; window->next_segment < thread->segments.count; window->next_segment++) {
			struct slot_run run = segment_run(
				thread->segments.items[window->next_segment], &thread->owner);
			if (!*slots)
				return false;
			chunker_add(chunker, &run, true);
			*slots -= MIN(*slots, run.count);
		}
		window->next_segment = 0;
	}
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
