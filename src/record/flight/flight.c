#include "record/flight/flight.h"

enum {
	/* Threads that have ended share the room of this many rings, or of as many as were ever
	 * alive at once. */
	ENDED_RINGS = 16,
	ENDED_LIMIT = 4096,
	/* Writing goes on between rounds, so that the program need not wait, unless it falls this
	 * many windows behind. */
	QUEUE_LIMIT = 16,
	COVERED_SHARE = 8,
	SLOTS_PER_ROUND = 2 * CHUNK_SLOT_LIMIT,
};

static int compare_processes(const void *left, const void *right)
{
	const struct recorded_stream *a = *(void *const *)left, *b = *(void *const *)right;
	return COMPARE(a->checkpoint.owner.process, b->checkpoint.owner.process);
}

/* A child's open calls come from a fork that may still be in its parent's ring. One pass over the
 * rings, parents first, serves all children. */
static void find_forks(struct flight *flight)
{
	struct checkpointer *shared = flight->checkpointer;
	VEC(struct recorded_stream *) streams = { 0 };
	uint32_t last_child = 0;
	map_each (entry, flight->streams) {
		struct recorded_stream *stream = map_entry_pointer(entry);
		struct checkpoint *point = &stream->checkpoint;
		vec_push(&streams, stream);
		if (!point->fork_token)
			continue;
		map_put(&shared->waiting, point->fork_token, (uintptr_t)point);
		last_child = MAX(last_child, point->owner.process);
	}
	vec_sort(&streams, compare_processes);
	vec_each (stream, &streams)
		if ((*stream)->checkpoint.owner.process < last_child)
			ring_share_forks(&(*stream)->ring, shared, &(*stream)->checkpoint);
	map_free(&shared->waiting);
	vec_free(&streams);
}

/* `searched` says whether find_forks has run for this window. */
static void add_ring(struct flight *flight, struct flight_window *window,
		     struct recorded_stream *stream, bool *searched)
{
	if (!checkpoint_inherit(flight->checkpointer, &stream->checkpoint) && !*searched) {
		find_forks(flight);
		*searched = true;
	}
	stream->checkpoint.fork_token = 0;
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

static struct kept_windows *kept_for(struct flight *flight, const struct firing *cause)
{
	if (!flight->keep || cause->event.kind != CONTROL_TRIGGER)
		return NULL;
	vec_extend(&flight->kept, (size_t)cause->trigger + 1);
	return &flight->kept.items[cause->trigger];
}

static bool is_too_mild(struct flight *flight, const struct firing *cause)
{
	const struct kept_windows *kept = kept_for(flight, cause);
	return kept && kept->windows.count == flight->keep &&
	       cause->event.value <= duration_at(kept, kept->mildest);
}

/* Takes the place of the mildest, if there is no other. */
static struct flight_window *keep(struct flight *flight, struct kept_windows *kept,
				  struct flight_window window)
{
	size_t place = kept->windows.count < flight->keep ? kept->windows.count : kept->mildest;
	vec_extend(&kept->windows, place + 1);
	window_free(&kept->windows.items[place]);
	kept->windows.items[place] = window;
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
	bool searched = false;
	map_each (entry, flight->streams)
		if (entry->key != cause)
			add_ring(flight, window, map_entry_pointer(entry), &searched);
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
	struct kept_windows *kept = kept_for(flight, cause);
	bool searched = false;
	add_ring(flight, kept ? keep(flight, kept, fresh) : queue(flight, fresh), stream,
		 &searched);
}

static void announce(const struct flight *flight)
{
	vec_each (firing, &flight->triggers.firings)
		if (flight->fired && firing->event.kind == CONTROL_TRIGGER)
			flight->fired(flight->context, firing);
}

/* Whether the window of a later firing in the same run will hold nearly all that its own would. */
static bool is_covered(const struct flight *flight, const struct firing *firing,
		       const struct slot_run *run)
{
	return !flight->keep && firing < vec_last(&flight->triggers.firings) &&
	       firing->start >= run->ticks &&
	       run->count * sizeof *run->slots <= flight->ring_size / COVERED_SHARE;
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
	announce(flight);
	vec_each (firing, &flight->triggers.firings) {
		if (is_too_mild(flight, firing))
			continue;
		if (is_covered(flight, firing, run)) {
			control_log_add(flight->control_log, firing->event);
			continue;
		}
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
	announce(flight);
	vec_each (firing, &flight->triggers.firings)
		if (!is_too_mild(flight, firing))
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
