#include "record/flight/window.h"

void window_add(struct window *window, const struct ring *ring, const struct journal *journal,
		uint64_t now)
{
	struct excerpt excerpt = { .owner = ring->owner,
				   .position = ring->tracker.position,
				   .ticks = now };
	for (size_t i = ring->first; i < ring->segments.count; i++) {
		ring->segments.items[i]->users++;
		vec_push(&excerpt.segments, ring->segments.items[i]);
	}
	const struct segment *first = excerpt.segments.count ? excerpt.segments.items[0] : NULL;
	if (first) {
		excerpt.position = first->position;
		excerpt.ticks = first->ticks;
	}
	if (excerpt.position || ring->tracker.shadow.frames.count)
		tracker_checkpoint(&ring->tracker, journal, ring->owner.process, excerpt.ticks,
				   &excerpt.checkpoint);
	vec_push(&window->excerpts, excerpt);
}

static void write_checkpoint(const struct excerpt *excerpt, struct chunker *chunker)
{
	struct run run = { &excerpt->owner,
			   excerpt->position,
			   excerpt->ticks,
			   excerpt->checkpoint.items,
			   (uint32_t)excerpt->checkpoint.count,
			   0 };
	if (run.count && !(excerpt->segments.count && excerpt->segments.items[0]->written))
		chunker_checkpoint(chunker, &run);
}

bool window_write(struct window *window, struct chunker *chunker, uint64_t slots)
{
	for (; window->next_excerpt < window->excerpts.count; window->next_excerpt++) {
		const struct excerpt *excerpt = &window->excerpts.items[window->next_excerpt];
		if (!slots)
			return false;
		if (!window->next_segment)
			write_checkpoint(excerpt, chunker);
		for (; window->next_segment < excerpt->segments.count; window->next_segment++) {
			struct segment *segment = excerpt->segments.items[window->next_segment];
			struct run run = segment_run(segment, &excerpt->owner);
			if (!slots)
				return false;
			if (!segment->written)
				slots -= MIN(slots, chunker_add(chunker, &run, true));
			segment->written = true;
		}
		window->next_segment = 0;
	}
	chunker_flush(chunker);
	return true;
}

void window_free(struct window *window)
{
	vec_each (excerpt, &window->excerpts) {
		vec_each (segment, &excerpt->segments)
			segment_release(*segment);
		vec_free(&excerpt->segments);
		vec_free(&excerpt->checkpoint);
	}
	vec_free(&window->excerpts);
}
