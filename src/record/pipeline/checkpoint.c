/* An event matters to the end of a run only if no later one is further up the stack. A scan from
 * the end finds those few with one comparison for each slot, and only they go to the shadow stack.
 */
#include "record/pipeline/checkpoint.h"

enum { NOTE_KEPT_LIMIT = 512, FORK_TOKEN_OFFSET = 16 };

static const enum note_type lasting[LASTING_NOTES] = { NOTE_THREAD, NOTE_PROCESS, NOTE_THREAD_NAME,
						       NOTE_SIGNAL_STACK, NOTE_THREAD_EXIT };

/* These need the stack as it is at that point, or change how later slots are read. */
static bool is_barrier(uint32_t tag)
{
	enum note_type type = tag_note_type(tag);
	bool found = type == NOTE_FORK || type == NOTE_STACK;
	for (size_t i = 0; i < LASTING_NOTES; i++)
		found |= type == lasting[i];
	return found && tag_kind(tag) == TAG_NOTE;
}

static void apply(struct tracker *tracker, const struct run *run, uint32_t at)
{
	struct shadow *shadow = &tracker->shadow;
	const struct slot *slot = &run->slots[at];
	uint32_t tag = slot_tag(slot);
	if (!tag_is_call(tag) && !tag_ends_calls(tag)) {
		shadow_take_note(shadow, run, at);
		return;
	}
	enum tag_kind kind = tag_is_call(tag) ? tag_kind(tag) : TAG_EXIT;
	uint64_t sp = tag_is_call(tag) ? slot_sp(slot) : run_note_word(run, at, 0);
	shadow->frames.count = shadow_depth_at(shadow, kind, sp);
	tracker->ceiling = MAX(tracker->ceiling, sp + 1);
	struct shadow_frame *top = shadow_top_at(shadow, sp);
	bool has_site = at && slot_tag(slot - 1) == tag_make(TAG_SITE, tag_function(tag));
	if (kind == TAG_ENTRY)
		shadow_push(shadow, (struct shadow_frame){ .sp = sp,
							   .ticks = run_ticks_at(run, slot),
							   .site = has_site ? slot_sp(slot - 1) : 0,
							   .function = tag_function(tag) });
	else if (top && top->function == tag_function(tag))
		top->last = (uint8_t)kind;
	else if (top)
		shadow->frames.count = shadow_depth_at(shadow, TAG_EXIT, sp);
}

struct scan {
	uint64_t floor; /* earlier events below this leave no trace */
	uint32_t count;
	bool elsewhere, ends_in_handler;
};

/* Whether a slot that the quick test let through can still matter. */
static bool survives(const struct tracker *tracker, struct scan *scan, const struct run *run,
		     uint32_t at, uint32_t next_kept)
{
	uint32_t tag = slot_tag(&run->slots[at]);
	if (tag_kind(tag) == TAG_NOTE && tag_note_type(tag) == NOTE_TAIL_ARRIVED)
		return next_kept - at <= 2; /* a site may lie in between */
	if (!tag_is_call(tag) && !tag_ends_calls(tag))
		return false;
	uint64_t sp = tag_is_call(tag) ? slot_sp(&run->slots[at]) : run_note_word(run, at, 0);
	if (!shadow_owns(&tracker->shadow, sp)) {
		bool in_handler = range_holds(tracker->signal_stack, sp);
		scan->elsewhere |= !in_handler;
		scan->ends_in_handler |= in_handler && !scan->count;
		return false;
	}
	if (sp < scan->floor)
		return false;
	scan->floor = sp + (tag_kind(tag) == TAG_EXIT || tag_kind(tag) == TAG_NOTE);
	return true;
}

/* False, with nothing done, if the slots hold a barrier. */
static bool add_plain(struct tracker *tracker, uint32_t *survivors, const struct run *run,
		      uint32_t from, uint32_t to)
{
	const struct slot *slots = run->slots;
	const uint64_t low = tracker->shadow.own.low;
	struct scan scan = { .floor = low };
	for (uint32_t at = to; at-- > from;) {
		const uint64_t passed = scan.floor - low;
		while (at > from && slot_sp(&slots[at]) - low < passed)
			at--;
		if (is_barrier(slot_tag(&slots[at])) && run_note_slots(run, at))
			return false;
		if (survives(tracker, &scan, run, at, scan.count ? survivors[scan.count - 1] : to))
			survivors[scan.count++] = at;
	}
	tracker->inexact |= scan.elsewhere;
	if (scan.count || scan.ends_in_handler)
		tracker->in_handler = scan.ends_in_handler;
	while (scan.count)
		apply(tracker, run, survivors[--scan.count]);
	return true;
}

static void keep_note(struct tracker *tracker, const struct run *run, uint32_t at)
{
	enum note_type type = tag_note_type(slot_tag(&run->slots[at]));
	uint8_t payload[NOTE_KEPT_LIMIT];
	uint32_t size = run_note_payload(run, at, payload, sizeof payload);
	if (type == NOTE_THREAD && !tracker->notes[0].count) /* it may come twice */
		tracker->fork_token = run_note_word(run, at, 2);
	if (type == NOTE_THREAD)
		store_le64(payload + FORK_TOKEN_OFFSET, 0);
	if (type == NOTE_SIGNAL_STACK)
		tracker->signal_stack = (struct stack_range){ run_note_word(run, at, 0),
							      run_note_word(run, at, 1) };
	for (size_t i = 0; i < LASTING_NOTES; i++) {
		if (type == lasting[i] && size) {
			tracker->notes[i].count = 0;
			bytes_append(&tracker->notes[i], payload, size);
		}
	}
	shadow_take_note(&tracker->shadow, run, at);
}

static void copy_frames(shadow_frames *to, const shadow_frames *from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		vec_push(to, from->items[i]);
}

static void remember_fork(struct tracker *tracker, struct tracking *shared, uint64_t token)
{
	enum { FORK_DEPTH_LIMIT = 1024 };
	const shadow_frames *frames = &tracker->shadow.frames;
	struct fork_point *fork = &shared->forks[shared->fork_count++ % FORKS_KEPT];
	fork->inexact = !tracker_inherit(tracker, shared) || tracker->inexact ||
			tracker->in_handler || frames->count > FORK_DEPTH_LIMIT;
	fork->token = token;
	fork->frames.count = 0;
	copy_frames(&fork->frames, frames, MIN(frames->count, FORK_DEPTH_LIMIT));
	tracker->has_forked = true;
}

static void take_barrier(struct tracker *tracker, struct tracking *shared, const struct run *run,
			 uint32_t at)
{
	enum note_type type = tag_note_type(slot_tag(&run->slots[at]));
	keep_note(tracker, run, at);
	tracker->inexact |= type == NOTE_STACK || tracker->shadow.lent.high;
	if (type == NOTE_FORK)
		remember_fork(tracker, shared, run_note_word(run, at, 0));
	if (type == NOTE_THREAD_EXIT) {
		tracker->shadow.frames.count = 0;
		tracker->fork_token = 0;
	}
}

void tracker_add(struct tracker *tracker, struct tracking *shared, const struct run *run)
{
	tracker->inexact |= run->position != tracker->position;
	/* Little can have changed over the rest of a block that is waiting for a hole to be filled.
	 */
	if (run->position - tracker->position > BLOCK_SLOTS) {
		tracker->shadow.frames.count = 0;
		tracker->fork_token = 0;
	}
	tracker->position = run->position + run->span;
	if (add_plain(tracker, shared->survivors, run, 0, run->count))
		return;
	uint32_t from = 0;
	for (uint32_t at = 0; at < run->count; at++) {
		if (is_barrier(slot_tag(&run->slots[at])) && run_note_slots(run, at)) {
			add_plain(tracker, shared->survivors, run, from, at);
			take_barrier(tracker, shared, run, at);
			from = at + 1;
		}
	}
	add_plain(tracker, shared->survivors, run, from, run->count);
	tracker_inherit(tracker, shared);
}

void tracker_adopt(struct tracker *tracker, struct tracking *shared, const struct run *checkpoint)
{
	tracker->shadow.own.high = UINT64_MAX;
	for (uint32_t at = 0; at < checkpoint->count; at++) {
		if (is_barrier(slot_tag(&checkpoint->slots[at])))
			take_barrier(tracker, shared, checkpoint, at);
		else if (tag_is_call(slot_tag(&checkpoint->slots[at])))
			apply(tracker, checkpoint, at);
	}
}

void tracker_introduce(struct tracker *tracker, const struct run *run)
{
	if (run->count && run_note_slots(run, 0) &&
	    tag_note_type(slot_tag(run->slots)) == NOTE_THREAD)
		keep_note(tracker, run, 0);
}

bool tracker_inherit(struct tracker *tracker, struct tracking *shared)
{
	for (size_t i = 0; tracker->fork_token && i < MIN(shared->fork_count, FORKS_KEPT); i++) {
		const struct fork_point *fork = &shared->forks[i];
		if (fork->token != tracker->fork_token)
			continue;
		shadow_frames frames = { 0 };
		size_t alive = 0;
		while (alive < fork->frames.count &&
		       fork->frames.items[alive].sp >= tracker->ceiling)
			alive++;
		copy_frames(&frames, &fork->frames, alive);
		copy_frames(&frames, &tracker->shadow.frames, tracker->shadow.frames.count);
		vec_free(&tracker->shadow.frames);
		tracker->shadow.frames = frames;
		tracker->inexact |= fork->inexact;
		tracker->fork_token = 0;
	}
	return !tracker->fork_token;
}

/* A child needs its parent's events up to the fork. */
bool tracker_is_exact(struct tracker *tracker, struct tracking *shared)
{
	return !tracker->inexact && !tracker->in_handler && !tracker->has_forked &&
	       tracker->shadow.frames.count <= CHECKPOINT_DEPTH_LIMIT &&
	       tracker_inherit(tracker, shared);
}

static void add_frame(slot_vec *out, const struct shadow_frame *frame, uint64_t ticks)
{
	if (frame->site)
		slots_add_event(out, tag_make(TAG_SITE, frame->function), frame->site, 0);
	slots_add_event(out, tag_make(TAG_ENTRY, frame->function), frame->sp, ticks);
	if (frame->last != TAG_ENTRY)
		slots_add_event(out, tag_make(frame->last, frame->function), frame->sp, ticks);
}

void tracker_checkpoint(const struct tracker *tracker, const struct journal *journal,
			uint32_t process, uint64_t ticks, slot_vec *out)
{
	const shadow_frames *frames = &tracker->shadow.frames;
	struct map offs = journal_last_offs(journal, process, ticks);
	out->count = 0;
	for (size_t i = 0; i < LASTING_NOTES; i++)
		if (tracker->notes[i].count)
			slots_add_note(out, lasting[i], tracker->notes[i].items,
				       (uint32_t)tracker->notes[i].count, ticks);
	for (size_t i = 0; i < frames->count; i++) {
		const struct shadow_frame *frame = &frames->items[i];
		bool near_an_end = MIN(i, frames->count - 1 - i) < CHECKPOINT_DEPTH_LIMIT / 2;
		if (near_an_end &&
		    frame->ticks >= MAX(map_get(&offs, 0), map_get(&offs, frame->function)))
			add_frame(out, frame, ticks);
	}
	map_free(&offs);
}

struct tracker tracker_branch(const struct tracker *tracker)
{
	struct tracker branch = *tracker;
	branch.shadow.frames = (shadow_frames){ 0 };
	copy_frames(&branch.shadow.frames, &tracker->shadow.frames, tracker->shadow.frames.count);
	for (size_t i = 0; i < LASTING_NOTES; i++)
		branch.notes[i] = (byte_vec){ 0 };
	return branch;
}

void tracker_free(struct tracker *tracker)
{
	vec_free(&tracker->shadow.frames);
	for (size_t i = 0; i < LASTING_NOTES; i++)
		vec_free(&tracker->notes[i]);
}

void tracking_free(struct tracking *shared)
{
	for (size_t i = 0; i < FORKS_KEPT; i++)
		vec_free(&shared->forks[i].frames);
}
