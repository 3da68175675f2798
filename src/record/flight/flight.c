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

struct flight_stream {
	struct ring ring;
	struct watch watch;
	uint64_t adopted_at;
	bool ended;
};

#define each_stream(stream, flight)                                                                \
	for (size_t at_ = 0; at_ < (flight)->streams.capacity; at_++)                              \
		for (struct flight_stream * (stream) =                                             \
			     (void *)(uintptr_t)(flight)->streams.entries[at_].value;              \
		     (stream); (stream) = NULL)

static struct flight_stream *stream_of(struct flight *flight, const struct block_info *owner)
{
	struct flight_stream *stream = map_get_pointer(&flight->streams, owner->stream);
	if (stream)
		return stream;
	stream = xcalloc(1, sizeof *stream);
	stream->ring.owner = *owner;
	map_put(&flight->streams, owner->stream, (uintptr_t)stream);
	flight->most_alive = MAX(flight->most_alive, flight->streams.count - flight->ended.count);
	return stream;
}

void flight_adopt(struct flight *flight, const struct run *checkpoint)
{
	struct flight_stream *stream = stream_of(flight, checkpoint->owner);
	tracker_adopt(&stream->ring.tracker, flight->tracking, checkpoint);
	stream->adopted_at = checkpoint->ticks;
}

static void add_ring(struct flight *flight, struct window *window, struct flight_stream *stream)
{
	struct tracker *tracker = &stream->ring.tracker;
	if (!tracker_inherit(tracker, flight->tracking)) {
		each_stream(other,
			    flight) if (other->ring.owner.process < stream->ring.owner.process)
			ring_share_forks(&other->ring, flight->tracking);
		tracker_inherit(tracker, flight->tracking);
		tracker->fork_token = 0;
	}
	window_add(window, &stream->ring, flight->journal, stream->adopted_at);
}

static struct window *mildest(window_vec *windows)
{
	struct window *found = NULL;
	vec_each (window, windows)
		if (!found || window->cause.fact.value < found->cause.fact.value)
			found = window;
	return found;
}

static bool is_for_keeping(const struct flight *flight, const struct firing *cause)
{
	return flight->keep && cause->fact.kind == CONTROL_TRIGGER;
}

static void queue_kept(struct flight *flight)
{
	vec_each (window, &flight->kept)
		vec_push(&flight->queued, *window);
	flight->kept.count = 0;
}

static void keep(struct flight *flight, struct window window)
{
	vec_push(&flight->kept, window);
	if (flight->kept.count <= flight->keep)
		return;
	struct window *loser = mildest(&flight->kept);
	window_free(loser);
	*loser = flight->kept.items[--flight->kept.count];
}

static void complete_windows(struct flight *flight)
{
	vec_each (window, &flight->fresh) {
		uint32_t cause =
			window->excerpts.count ? window->excerpts.items[0].owner.stream : 0;
		each_stream(stream, flight) if (stream->ring.owner.stream != cause)
			add_ring(flight, window, stream);
		if (is_for_keeping(flight, &window->cause))
			keep(flight, *window);
		else
			vec_push(&flight->queued, *window);
	}
	flight->fresh.count = 0;
}

/* The other threads are added at the end of the round, when their rings have caught up. */
static void fire(struct flight *flight, struct flight_stream *stream, const struct firing *cause)
{
	if (is_for_keeping(flight, cause) && flight->kept.count == flight->keep &&
	    cause->fact.value <= mildest(&flight->kept)->cause.fact.value)
		return;
	struct window window = { .cause = *cause };
	add_ring(flight, &window, stream);
	window.lacks_start = cause->start && window.excerpts.items[0].ticks > cause->start;
	vec_push(&flight->fresh, window);
	if (flight->fresh.count >= QUEUE_LIMIT)
		flight_write(flight, false);
}

void flight_add(struct flight *flight, const struct run *run)
{
	struct flight_stream *stream = stream_of(flight, run->owner);
	struct firing firing;
	struct run part = *run;
	for (uint32_t at = 0; part.span;) {
		uint32_t first = at, span_left = part.span;
		bool fired = triggers_scan(&flight->triggers, &stream->watch, run, &at, &firing);
		part.count = at - first;
		part.span = at < run->count ? part.count : span_left;
		uint64_t size = stream->ring.size;
		ring_add(&stream->ring, &part, flight->ring_size);
		flight->lost |= ring_trim(&stream->ring, flight->tracking, flight->ring_size);
		flight->ended_size += stream->ended ? stream->ring.size - size : 0;
		if (fired)
			fire(flight, stream, &firing);
		part = (struct run){ run->owner,
				     part.position + part.span,
				     run_last_ticks(&part),
				     run->slots + at,
				     0,
				     span_left - part.span };
	}
}

static void stream_free(struct flight_stream *stream)
{
	ring_free(&stream->ring);
	vec_free(&stream->watch.shadow.frames);
	free(stream);
}

void flight_end_stream(struct flight *flight, uint32_t number)
{
	struct flight_stream *stream = map_get_pointer(&flight->streams, number);
	if (!stream || stream->ended)
		return;
	stream->ended = true;
	vec_push(&flight->ended, stream);
	flight->ended_size += stream->ring.size;
	while (flight->ended.count > MAX(ENDED_LIMIT, flight->most_alive) ||
	       flight->ended_size / MAX(ENDED_RINGS, flight->most_alive) > flight->ring_size) {
		struct flight_stream *oldest = flight->ended.items[0];
		memmove(flight->ended.items, flight->ended.items + 1,
			--flight->ended.count * vec_item_size(&flight->ended));
		flight->ended_size -= oldest->ring.size;
		flight->lost |= ring_trim(&oldest->ring, flight->tracking, 0);
		map_take(&flight->streams, oldest->ring.owner.stream);
		stream_free(oldest);
	}
}

void flight_save(struct flight *flight, struct control_event cause)
{
	vec_push(&flight->fresh, (struct window){ .cause.fact = cause });
	complete_windows(flight);
	queue_kept(flight);
}

static void note_written(struct flight *flight, const struct window *window)
{
	if (window->cause.fact.kind)
		journal_add(flight->journal, window->cause.fact);
	if (flight->lost && !flight->said_lost)
		journal_add(flight->journal, (struct control_event){ .kind = CONTROL_OVERWRITTEN });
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
	journal_write(flight->journal);
	return queued->count;
}

void flight_free(struct flight *flight)
{
	queue_kept(flight);
	vec_each (window, &flight->queued)
		window_free(window);
	each_stream(stream, flight) stream_free(stream);
	map_free(&flight->streams);
	vec_free(&flight->ended);
	vec_free(&flight->fresh);
	vec_free(&flight->kept);
	vec_free(&flight->queued);
	triggers_free(&flight->triggers);
}
