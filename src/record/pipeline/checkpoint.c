/* Every recording keeps checkpoints, so this must cost almost nothing. An event affects what is
 * open at the end of a run only if no later event is further up the stack. A scan from the end
 * finds those few survivors with one comparison for each slot, and only they go to the engine. */
#include "record/pipeline/checkpoint.h"

#include "arch/host.h"
#include "calls/stack_map.h"
#include "record/pipeline/workers.h"

enum { NOTE_KEPT_LIMIT = 512, FORK_TOKEN_OFFSET = 16, FORK_DEPTH_LIMIT = 1024 };
/* What a chunk has room for beside the deepest stack. The outermost calls get it. */
enum { ARGUMENT_SLOT_LIMIT = 5000 };

/* The notes that still hold once they are past, in the order that a reader needs them. */
static const enum note_type lasting[LASTING_NOTES] = { NOTE_THREAD,         NOTE_PROCESS,
						       NOTE_THREAD_NAME,    NOTE_SIGNAL_STACK,
						       NOTE_THREAD_RENAMED, NOTE_THREAD_EXIT };

/* The scan stops at these: they need the stack as it is there, or change how later slots read. */
static bool is_barrier(const struct slot_run *run, uint32_t at)
{
	enum note_type type = tag_note_type(slot_tag(&run->slots[at]));
	bool found = type == NOTE_FORK || type == NOTE_STACK;
	for (size_t i = 0; i < LASTING_NOTES; i++)
		found |= type == lasting[i];
	return found && run_note_slots(run, at);
}

static struct thread_state *state_of(struct checkpointer *shared, struct checkpoint *point)
{
	return live_thread_state(&shared->live, &point->thread, &point->owner);
}

/* A call's number is what its TAG_SITE holds, or 0. */
static uint32_t begin(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	struct checkpointer *shared = (struct checkpointer *)sink;
	(void)thread, (void)parent, (void)function;
	while (shared->live.batch.events[shared->next_entry].kind != EVENT_ENTRY)
		shared->next_entry++;
	struct slot_range range = shared->live.ranges.items[shared->next_entry++];
	return range.count > 1 ? site_distance(slot_sp(&shared->survivors.items[range.first])) : 0;
}

void checkpointer_init(struct checkpointer *shared, const struct control_log *control_log)
{
	shared->sink = (struct sink){ .begin = begin, .end = muted_sink.end };
	shared->live =
		(struct live_engine){ .objects = control_log->objects, .sink = &shared->sink };
	shared->control_log = control_log;
}

static int compare_start_to_frame(const void *start, const void *frame)
{
	return COMPARE(*(const uint64_t *)start, ((const struct frame *)frame)->start);
}

static void forget_ended_arguments(struct checkpoint *point, const struct stack *own)
{
	while (point->arguments.count &&
	       !bsearch(&vec_last(&point->arguments)->start, own->frames + 1, own->depth,
			sizeof *own->frames, compare_start_to_frame)) {
		struct kept_arguments last = point->arguments.items[--point->arguments.count];
		point->argument_slots -= 1 + note_data_slots(last.size);
		free(last.payload);
	}
}

/* After the engine has taken the run. */
static void keep_arguments(struct checkpointer *shared, struct checkpoint *point,
			   const struct slot_run *run)
{
	const struct batch *batch = &shared->live.batch;
	forget_ended_arguments(point, state_of(shared, point)->own);
	for (size_t i = 1; i < batch->count; i++) {
		const struct event *event = &batch->events[i];
		if (event->kind != EVENT_NOTE ||
		    batch->notes[event->function].type != NOTE_ARGUMENTS)
			continue;
		uint8_t payload[CAPTURE_SIZE_LIMIT];
		uint32_t size = run_note_payload(run, shared->live.ranges.items[i].first, payload,
						 sizeof payload);
		vec_push(&point->arguments,
			 (struct kept_arguments){ event[-1].time, xmemdup(payload, size, size),
						  size });
		point->argument_slots += 1 + note_data_slots(size);
		forget_ended_arguments(point, state_of(shared, point)->own);
	}
}

static void feed(struct checkpointer *shared, struct checkpoint *point, uint64_t ticks)
{
	struct slot_run run = { &point->owner,
				0,
				ticks,
				shared->survivors.items,
				(uint32_t)shared->survivors.count,
				0 };
	live_decode(&shared->live, &point->thread, &run);
	shared->next_entry = 0;
	live_feed(&shared->live);
	keep_arguments(shared, point, &run);
	shared->survivors.count = 0;
}

/* Adds the slot if it survives, and returns the new floor: earlier events below it do not. */
static uint64_t consider(struct checkpointer *shared, struct checkpoint *point,
			 struct thread_state *state, const struct slot_run *run, uint32_t at,
			 uint64_t floor)
{
	slot_vec *out = &shared->survivors;
	const struct slot *slot = &run->slots[at];
	uint32_t tag = slot_tag(slot);
	if (!tag_is_call(tag) && !tag_ends_calls(tag))
		return floor;
	uint64_t sp = tag_is_call(tag) ? slot_sp(slot) : run_note_word(run, at, 0);
	bool in_handler = stack_map_is_signal_stack(state, sp);
	bool own = !in_handler && stack_map_holds(shared->live.engine, state->own, sp);
	point->inexact |= !own && !in_handler;
	if (!out->count && (own || in_handler))
		point->in_handler = in_handler;
	if (!own || sp < floor)
		return floor;
	point->ceiling = MAX(point->ceiling, sp + 1);
	/* The events before it are left out, so an end must hold whatever is open at `sp`. A
	 * return does. */
	if (tag_kind(tag) == TAG_EXIT || tag_kind(tag) == TAG_NOTE) {
		slots_add_event(out, TAG_RETURN, sp, slot_ticks(slot));
		return sp + 1;
	}
	if (tag_kind(tag) == TAG_ENTRY && at + 1 < run->count &&
	    tag_is_arguments(slot_tag(slot + 1)))
		for (uint32_t i = run_note_slots(run, at + 1); i; i--)
			vec_push(out, slot[i]);
	vec_push(out, *slot);
	if (slot > run->slots && tag_kind(slot_tag(slot - 1)) == TAG_SITE)
		vec_push(out, *--slot);
	if (slot > run->slots && slot_tag(slot - 1) == tag_make_note(NOTE_TAIL_ARRIVED, 0))
		vec_push(out, slot[-1]);
	return sp;
}

enum { STRETCH_COUNT = 64, STRETCH_UNIT = 64 };

/* Cuts slots into stretches, and has how far above `low` each reaches, so that the scan can pass
 * over most of them. A stack pointer below `low` wraps around to the greatest height. */
struct peaks {
	uint32_t length; /* of a stretch; the slots after the last whole one have no height */
	uint64_t heights[STRETCH_COUNT];
};

/* Values come with nearly every call, if at all, and the scan must be able to pass over them. */
static ALWAYS_INLINE uint64_t height_of_unit(const struct slot *slots, uint64_t low)
{
	uint64_t height = 0;
	for (size_t i = 0; i < STRETCH_UNIT; i++) {
		uint32_t tag = (uint32_t)(load_le64(slots[i].body + 8) >> 32);
		bool is_value = (tag == TAG_DATA) | tag_is_values(tag);
		height = MAX(height, (slot_sp(&slots[i]) - low) & ((uint64_t)is_value - 1));
	}
	return height;
}

VECTORIZED static void find_peaks(const struct slot *slots, uint32_t count, uint64_t low,
				  struct peaks *out)
{
	out->length = (count / (STRETCH_COUNT * STRETCH_UNIT) + 1) * STRETCH_UNIT;
	for (uint32_t stretch = 0; stretch < count / out->length; stretch++) {
		uint64_t height = 0;
		for (uint32_t done = 0; done < out->length; done += STRETCH_UNIT) {
			uint64_t more = height_of_unit(slots, low);
			height = MAX(height, more);
			slots += STRETCH_UNIT;
		}
		out->heights[stretch] = height;
	}
}

/* Takes the slots from `from` until before `to`. False, with nothing fed, if they hold a barrier.
 */
static bool take_calls(struct checkpointer *shared, struct checkpoint *point,
		       const struct slot_run *run, uint32_t from, uint32_t to)
{
	const struct slot *slots = run->slots;
	/* A note has a stack pointer of 0, and must be looked at. */
	const uint64_t low = MAX(state_of(shared, point)->own->low, 1);
	struct peaks peaks = { 0 };
	worker_unlock();
	find_peaks(slots + from, to - from, low, &peaks);
	worker_lock();
	struct thread_state *state = state_of(shared, point);
	const bool was_inexact = point->inexact;
	slot_vec *out = &shared->survivors;
	uint64_t floor = low;
	for (uint32_t stretch = (to - from) / peaks.length + 1; stretch--;) {
		uint32_t start = from + stretch * peaks.length, at = MIN(start + peaks.length, to);
		if (at - start == peaks.length && peaks.heights[stretch] < floor - low)
			continue;
		while (at-- > start) {
			if (slot_sp(&slots[at]) - low < floor - low)
				continue;
			if (is_barrier(run, at)) {
				point->inexact = was_inexact;
				out->count = 0;
				return false;
			}
			floor = consider(shared, point, state, run, at, floor);
		}
	}
	for (size_t i = 0; i < out->count / 2; i++) {
		struct slot later = out->items[i];
		out->items[i] = out->items[out->count - 1 - i];
		out->items[out->count - 1 - i] = later;
	}
	feed(shared, point, run->ticks);
	return true;
}

/* Appends the open calls, outermost first. */
static void list_frames(struct checkpointer *shared, struct checkpoint *point, frame_list *out)
{
	const struct stack *own = state_of(shared, point)->own;
	vec_each (frame, &point->inherited)
		if (frame->sp >= point->ceiling)
			vec_push(out, *frame);
	for (uint32_t depth = 1; depth <= own->depth; depth++)
		vec_push(out, own->frames[depth]);
}

size_t checkpoint_depth(struct checkpointer *shared, struct checkpoint *point)
{
	return point->inherited.count + state_of(shared, point)->own->depth;
}

static void remember_fork(struct checkpointer *shared, struct checkpoint *point, uint64_t token)
{
	struct fork_point *fork = &shared->forks[shared->fork_count++ % FORKS_KEPT];
	fork->inexact = !checkpoint_inherit(shared, point) || point->inexact || point->in_handler ||
			checkpoint_depth(shared, point) > FORK_DEPTH_LIMIT;
	frame_list frames = { 0 };
	list_frames(shared, point, &frames);
	fork->token = token;
	fork->frames.count = 0;
	for (size_t i = 0; i < MIN(frames.count, FORK_DEPTH_LIMIT); i++)
		vec_push(&fork->frames, frames.items[i]);
	vec_free(&frames);
	point->has_forked = true;
	struct checkpoint *child = map_get_pointer(&shared->waiting, token);
	if (child)
		checkpoint_inherit(shared, child);
}

static void take_barrier(struct checkpointer *shared, struct checkpoint *point,
			 const struct slot_run *run, uint32_t at)
{
	enum note_type type = tag_note_type(slot_tag(&run->slots[at]));
	uint8_t payload[NOTE_KEPT_LIMIT];
	uint32_t size = run_note_payload(run, at, payload, sizeof payload);
	if (type == NOTE_FORK) {
		remember_fork(shared, point, run_note_word(run, at, 0));
		return;
	}
	if (type == NOTE_THREAD && !point->notes[0].count) /* it may come twice */
		point->fork_token = run_note_word(run, at, 2);
	if (type == NOTE_THREAD)
		store_le64(payload + FORK_TOKEN_OFFSET, 0);
	if (type == NOTE_THREAD_EXIT)
		point->fork_token = point->inherited.count = 0;
	for (size_t i = 0; i < LASTING_NOTES; i++) {
		if (type == lasting[i] && size) {
			point->notes[i].count = 0;
			bytes_append(&point->notes[i], payload, size);
		}
	}
	slots_add_note(&shared->survivors, type, payload, size, slot_ticks(&run->slots[at]));
	feed(shared, point, run->ticks);
	point->inexact |= type == NOTE_STACK || state_of(shared, point)->signal_lease.stack;
}

void checkpoint_adopt(struct checkpointer *shared, struct checkpoint *point,
		      const struct slot_run *run)
{
	if (take_calls(shared, point, run, 0, run->count))
		return;
	uint32_t from = 0;
	for (uint32_t at = 0; at < run->count; at++) {
		if (is_barrier(run, at)) {
			take_calls(shared, point, run, from, at);
			take_barrier(shared, point, run, at);
			from = at + 1;
		}
	}
	take_calls(shared, point, run, from, run->count);
	checkpoint_inherit(shared, point);
}

void checkpoint_advance(struct checkpointer *shared, struct checkpoint *point,
			const struct slot_run *run)
{
	point->inexact |= run->position != point->position;
	if (run->position - point->position > BLOCK_SLOTS) { /* a gap, as in live_decode */
		slots_add_event(&shared->survivors, TAG_RETURN,
				state_of(shared, point)->own->high - 1, run->ticks);
		feed(shared, point, run->ticks);
		point->fork_token = point->inherited.count = 0;
	}
	point->position = run->position + run->span;
	checkpoint_adopt(shared, point, run);
}

bool checkpoint_inherit(struct checkpointer *shared, struct checkpoint *point)
{
	for (size_t i = 0; point->fork_token && i < MIN(shared->fork_count, FORKS_KEPT); i++) {
		const struct fork_point *fork = &shared->forks[i];
		if (fork->token != point->fork_token)
			continue;
		vec_each (frame, &fork->frames)
			vec_push(&point->inherited, *frame);
		point->inexact |= fork->inexact;
		point->fork_token = 0;
	}
	return !point->fork_token;
}

/* After a fork, a reader must not skip the parent's events: the child's open calls come from them.
 */
bool checkpoint_is_exact(struct checkpointer *shared, struct checkpoint *point)
{
	return checkpoint_inherit(shared, point) && !point->inexact && !point->in_handler &&
	       point->argument_slots <= ARGUMENT_SLOT_LIMIT && !point->has_forked &&
	       !shared->live.restarts && checkpoint_depth(shared, point) <= CHECKPOINT_DEPTH_LIMIT;
}

static void add_frame(slot_vec *out, const struct frame *frame, uint32_t id,
		      const struct kept_arguments *arguments, uint64_t ticks)
{
	if (frame->node)
		slots_add_event(out, tag_make(TAG_SITE, id), (uint64_t)(int32_t)frame->node, 0);
	slots_add_event(out, tag_make(TAG_ENTRY, id), frame->sp, ticks);
	if (arguments)
		slots_add_note(out, NOTE_ARGUMENTS, arguments->payload, arguments->size, ticks);
	if (frame->state != FRAME_RUNNING)
		slots_add_event(
			out, tag_make(frame->state == FRAME_ARRIVING ? TAG_TAIL : frame->state, id),
			frame->sp, ticks);
}

slot_vec checkpoint_slots(struct checkpointer *shared, struct checkpoint *point, uint64_t ticks)
{
	uint64_t paused = control_log_last_off(shared->control_log, CONTROL_PAUSE,
					       point->owner.process, ticks);
	frame_list frames = { 0 };
	slot_vec out = { 0 };
	list_frames(shared, point, &frames);
	for (size_t i = 0; i < LASTING_NOTES; i++)
		if (point->notes[i].count)
			slots_add_note(&out, lasting[i], point->notes[i].items,
				       (uint32_t)point->notes[i].count, ticks);
	size_t next = 0, argument_slots = 0;
	for (size_t i = 0; i < frames.count; i++) {
		const struct kept_arguments *arguments =
			next < point->arguments.count &&
					point->arguments.items[next].start == frames.items[i].start
				? &point->arguments.items[next++]
				: NULL;
		argument_slots += arguments ? 1 + note_data_slots(arguments->size) : 0;
		uint32_t id = live_function_id(&shared->live, frames.items[i].function);
		bool near_an_end = MIN(i, frames.count - 1 - i) < CHECKPOINT_DEPTH_LIMIT / 2;
		/* A call that was open when its sleds went off may have ended unseen. */
		if (near_an_end &&
		    frames.items[i].start >=
			    MAX(paused,
				control_log_last_off(shared->control_log, CONTROL_DROP, id, ticks)))
			add_frame(&out, &frames.items[i], id,
				  argument_slots <= ARGUMENT_SLOT_LIMIT ? arguments : NULL, ticks);
	}
	vec_free(&frames);
	return out;
}

void checkpoint_free(struct checkpoint *point)
{
	live_thread_end(&point->thread);
	vec_free(&point->inherited);
	vec_each (arguments, &point->arguments)
		free(arguments->payload);
	vec_free(&point->arguments);
	for (size_t i = 0; i < LASTING_NOTES; i++)
		vec_free(&point->notes[i]);
}

void checkpointer_free(struct checkpointer *shared)
{
	for (size_t i = 0; i < FORKS_KEPT; i++)
		vec_free(&shared->forks[i].frames);
	vec_free(&shared->survivors);
	live_engine_free(&shared->live);
}
