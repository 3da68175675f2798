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

static struct flight_window *mildest(window_vec *windows)
{
	struct flight_window *found = NULL;
	vec_each (window, windows)
		if (!found || window->cause.event.value < found->cause.event.value)
			found = window;
	return found;
}

static bool is_for_keeping(const struct flight *flight, const struct firing *cause)
{
	return flight->keep && cause->event.kind == CONTROL_TRIGGER;
}

static void queue_kept(struct flight *flight)
{
	vec_each (window, &flight->kept)
		vec_push(&flight->queued, *window);
	flight->kept.count = 0;
}

static void keep(struct flight *flight, struct flight_window window)
{
	vec_push(&flight->kept, window);
	if (flight->kept.count <= flight->keep)
		return;
	struct flight_window *loser = mildest(&flight->kept);
	window_free(loser);
	*loser = flight->kept.items[--flight->kept.count];
}

static void complete_windows(struct flight *flight)
{
	vec_each (window, &flight->fresh) {
		uint32_t cause = window->threads.count ? window->threads.items[0].owner.stream : 0;
		map_each (entry, flight->streams)
			if (entry->key != cause)
				add_ring(flight, window, map_entry_pointer(entry));
		if (is_for_keeping(flight, &window->cause))
			keep(flight, *window);
		else
			vec_push(&flight->queued, *window);
	}
	flight->fresh.count = 0;
}

/* The other threads are added at the end of the round, when their rings have caught up. */
static void fire(struct flight *flight, struct recorded_stream *stream, const struct firing *cause)
{
	if (is_for_keeping(flight, cause) && flight->kept.count == flight->keep &&
	    cause->event.value <= mildest(&flight->kept)->cause.event.value)
		return;
	struct flight_window window = { .cause = *cause };
	add_ring(flight, &window, stream);
	window.lacks_start = cause->start && window.threads.items[0].ticks > cause->start;
	vec_push(&flight->fresh, window);
	if (flight->fresh.count >= QUEUE_LIMIT)
		flight_write(flight, false);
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
	vec_push(&flight->fresh, (struct flight_window){ .cause.event = cause });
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
	all |= queued->count > QUEUE_LIMIT;
	for (; done < queued->count && (all || !done); done++) {
		if (!window_write(&queued->items[done], flight->chunker,
				  all ? UINT64_MAX : SLOTS_PER_ROUND))
			break;
		note_written(flight, &queued->items[done]);
		window_free(&queued->items[done]);
	}
	if (!done)
		return queued->count;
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
	vec_free(&flight->fresh);
	vec_free(&flight->kept);
	vec_free(&flight->queued);
	triggers_free(&flight->triggers);
}
