#include "record/flight/flight.h"

enum {
	/* Threads that have ended share the room of this many rings, or of as many as were ever
	 * alive at once. */
	ENDED_RINGS = 16,
	ENDED_LIMIT = 4096,
	/* Writing goes on between rounds, so that the program need not wait, unless it falls this
	 * many windows behind. */
	QUEUE_LIMIT = 16,
	SLOTS_PER_ROUND = 2 * CHUNK_SLOT_LIMIT,
};

static void add_ring(struct flight *flight, struct flight_window *window,
		     struct recorded_stream *stream)
{
	struct checkpoint *point = &stream->checkpoint;
	if (!checkpoint_inherit(flight->checkpointer, point)) {
		map_each (entry, flight->streams) {
			struct recorded_stream *other = map_entry_pointer(entry);
			if (other->checkpoint.owner.process < point->owner.process)
				ring_share_forks(&other->ring, flight->checkpointer,
						 &other->checkpoint);
		}
		checkpoint_inherit(flight->checkpointer, point);
		point->fork_token = 0;
	}
	window_add(window, flight->checkpointer, stream);
}

static void queue_kept(struct flight *flight)
{
	vec_each (kept, &flight->kept) {
		vec_each (window, &kept->windows) {
			window_claim(window);
			vec_push(&flight->queued, *window);
		}
		vec_free(&kept->windows);
	}
}

static uint64_t duration_at(const struct kept_windows *kept, size_t index)
{
	return kept->windows.items[index].cause.event.value;
}

/* Returns the place for the window, or NULL if its call is not among the slowest. */
static struct flight_window *keep(struct flight *flight, const struct flight_window *window)
{
	vec_extend(&flight->kept, (size_t)window->cause.trigger + 1);
	struct kept_windows *kept = &flight->kept.items[window->cause.trigger];
	size_t place = kept->mildest;
	if (kept->windows.count < flight->keep) {
		place = kept->windows.count;
		vec_push(&kept->windows, *window);
	} else if (window->cause.event.value > duration_at(kept, place)) {
		window_free(&kept->windows.items[place]);
		kept->windows.items[place] = *window;
	} else {
		return NULL;
	}
	kept->mildest = 0;
	for (size_t i = 1; kept->windows.count == flight->keep && i < flight->keep; i++)
		if (duration_at(kept, i) < duration_at(kept, kept->mildest))
			kept->mildest = i;
	flight->kept_new = true;
	return &kept->windows.items[place];
}

static void add_other_threads(struct flight *flight, struct flight_window *window)
{
	if (!window->lacks_others)
		return;
	uint32_t cause = window->threads.count ? window->threads.items[0].owner.stream : 0;
	map_each (entry, flight->streams)
		if (entry->key != cause)
			add_ring(flight, window, map_entry_pointer(entry));
	window->lacks_others = false;
}

/* The windows of a round would all get the same, so only the last of those that are queued does. */
static void complete_windows(struct flight *flight)
{
	if (flight->queued.count)
		add_other_threads(flight, vec_last(&flight->queued));
	if (!flight->kept_new)
		return;
	vec_each (kept, &flight->kept)
		vec_each (window, &kept->windows)
			add_other_threads(flight, window);
	flight->kept_new = false;
}

static struct flight_window *queue(struct flight *flight, struct flight_window window)
{
	window.claims = true;
	vec_push(&flight->queued, window);
	return vec_last(&flight->queued);
}

/* The other threads are added at the end of the round, when their rings have caught up. */
static void fire(struct flight *flight, struct recorded_stream *stream, const struct firing *cause)
{
	bool by_trigger = cause->event.kind == CONTROL_TRIGGER;
	struct flight_window fresh = { .cause = *cause,
				       .lacks_start = by_trigger &&
						      stream->ring.lost_ticks >= cause->start,
				       .lacks_others = true };
	if (by_trigger && flight->fired)
		flight->fired(flight->context, cause);
	struct flight_window *window =
		by_trigger && flight->keep ? keep(flight, &fresh) : queue(flight, fresh);
	if (window)
		add_ring(flight, window, stream);
}

static void store(struct flight *flight, struct recorded_stream *stream, const struct slot_run *run)
{
	struct checkpoint *point = &stream->checkpoint;
	uint64_t size = stream->ring.size;
	/* The first note names the thread and its parent, which a window needs at once. */
	if (!run->position && run->count && tag_note_type(slot_tag(run->slots)) == NOTE_THREAD)
		checkpoint_adopt(flight->checkpointer, point,
				 &(struct slot_run){ run->owner, 0, run->ticks, run->slots,
						     run_note_slots(run, 0), 0 });
	if (run->position >= point->position)
		ring_add(&stream->ring, run, flight->ring_size);
	flight->lost |= ring_trim(&stream->ring, flight->checkpointer, point, flight->ring_size);
	flight->ended_size += stream->ended ? stream->ring.size - size : 0;
}

void flight_add(struct flight *flight, struct recorded_stream *stream, const struct slot_run *run)
{
	struct slot_run rest = *run;
	flight->most_alive = MAX(flight->most_alive, flight->streams->count - flight->ended.count);
	vec_each (firing, &flight->triggers.firings) {
		struct slot_run part =
			run_split(&rest, run_slots_until(&rest, firing->event.ticks));
		store(flight, stream, &part);
		fire(flight, stream, firing);
	}
	store(flight, stream, &rest);
}

void flight_end_calls(struct flight *flight, struct recorded_stream *stream, uint64_t ticks)
{
	triggers_end_calls(&flight->triggers, &stream->watched, ticks);
	vec_each (firing, &flight->triggers.firings)
		fire(flight, stream, firing);
}

void flight_end_stream(struct flight *flight, struct recorded_stream *stream)
{
	if (stream->ended)
		return;
	stream->ended = true;
	vec_push(&flight->ended, stream);
	flight->ended_size += stream->ring.size;
	while (flight->ended.count > MAX(ENDED_LIMIT, flight->most_alive) ||
	       flight->ended_size / MAX(ENDED_RINGS, flight->most_alive) > flight->ring_size) {
		struct recorded_stream *oldest = flight->ended.items[0];
		memmove(flight->ended.items, flight->ended.items + 1,
			--flight->ended.count * vec_item_size(&flight->ended));
		flight->ended_size -= oldest->ring.size;
		flight->lost |=
			ring_trim(&oldest->ring, flight->checkpointer, &oldest->checkpoint, 0);
		map_take(flight->streams, oldest->checkpoint.owner.stream);
		stream_free(oldest);
	}
}

void flight_save(struct flight *flight, struct control_event cause)
{
	queue(flight, (struct flight_window){ .cause.event = cause, .lacks_others = true });
	complete_windows(flight);
	queue_kept(flight);
}

static void note_written(struct flight *flight, const struct flight_window *window)
{
	if (window->cause.event.kind)
		control_log_add(flight->control_log, window->cause.event);
	if (flight->lost && !flight->said_lost)
		control_log_add(flight->control_log,
				(struct control_event){ .kind = CONTROL_OVERWRITTEN });
	flight->said_lost = flight->lost;
	flight->cut_calls += window->lacks_start;
}

bool flight_write(struct flight *flight, bool all)
{
	window_vec *queued = &flight->queued;
	size_t done = 0;
	complete_windows(flight);
	for (uint64_t slots = SLOTS_PER_ROUND; done < queued->count; done++) {
		uint64_t unlimited = UINT64_MAX;
		if (!window_write(&queued->items[done], flight->chunker,
				  all || queued->count - done > QUEUE_LIMIT ? &unlimited : &slots))
			break;
		note_written(flight, &queued->items[done]);
		window_free(&queued->items[done]);
	}
	if (!done)
		return queued->count;
	chunker_flush(flight->chunker);
	queued->count -= done;
	memmove(queued->items, queued->items + done, queued->count * sizeof *queued->items);
	control_log_write(flight->control_log);
	return queued->count;
}

void flight_free(struct flight *flight)
{
	queue_kept(flight);
	vec_each (window, &flight->queued)
		window_free(window);
	vec_free(&flight->ended);
	vec_free(&flight->kept);
	vec_free(&flight->queued);
	triggers_free(&flight->triggers);
}
