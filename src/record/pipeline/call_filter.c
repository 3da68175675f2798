/* The sink copies events to the output as the engine moves past them. When a call ends and was
 * short, the output is cut back to its entry, unless something that must stay has come since. */
#include "record/pipeline/call_filter.h"

#include "calls/stack_map.h"

static ALWAYS_INLINE void put(struct call_filter *f, struct slot_range range)
{
	for (uint32_t i = 0; i < range.count; i++)
		f->slots[f->count++ - f->base] = f->run->slots[range.first + i];
}

static ALWAYS_INLINE bool has_trigger(const struct call_filter *f, uint32_t id)
{
	return f->triggers && triggers_are_on(f->triggers, id);
}

/* Whether the event is kept or dropped with the call that it is in. Any other, such as a mark or an
 * event on a coroutine's stack, is kept, and so are the calls around it. */
static ALWAYS_INLINE bool is_of_call(const struct call_filter *f, const struct event *event,
				     enum note_type note)
{
	uint32_t first = f->live.ranges.items[f->next].first;
	if (note && !tag_ends_calls(slot_tag(&f->run->slots[first])))
		return note == NOTE_ARGUMENT || note == NOTE_ARGUMENTS || note == NOTE_RESULT ||
		       note == NOTE_TAIL_ARRIVED || note == NOTE_BUSY_BEGIN ||
		       note == NOTE_BUSY_END;
	if (event_has_function(event) && f->thread->hidden_depth &&
	    has_trigger(f, live_function_id(&f->live, event->function)))
		return false;
	uint64_t sp = note ? run_note_word(f->run, first, 0) : event->sp;
	return f->live.engine->coroutines ? stack_map_holds(f->live.engine, f->own, sp)
					  : stack_holds(f->own, sp);
}

static ALWAYS_INLINE void copy_next(struct call_filter *f)
{
	const struct event *event = &f->live.batch.events[f->next];
	enum note_type note =
		event->kind == EVENT_NOTE ? f->live.batch.notes[event->function].type : 0;
	bool of_call = f->verdict != NEXT_NEEDED && is_of_call(f, event, note);
	if (of_call && note == NOTE_UNWOUND)
		f->unwound = f->live.ranges.items[f->next];
	else if (!of_call || (f->verdict != NEXT_DROPPED && !f->thread->hidden_depth))
		put(f, f->live.ranges.items[f->next]);
	if (!of_call || f->verdict == NEXT_PINNED)
		f->pinned = f->count;
	if (!note)
		f->unwound.count = 0;
	f->verdict = NEXT_PLAIN;
	f->next++;
}

/* Copies the events before `time`, and returns the one at it. */
static ALWAYS_INLINE const struct event *copy_until(struct call_filter *f, uint64_t time)
{
	while (f->live.batch.events[f->next].time < time && f->next + 1 < f->live.batch.count)
		copy_next(f);
	return &f->live.batch.events[f->next];
}

/* A call's number is its depth. */
static uint32_t begin(struct sink *sink, uint32_t thread, uint32_t parent, uint32_t function)
{
	(void)sink, (void)thread, (void)function;
	return parent + 1;
}

/* A tail callee ends with its caller, and is kept or dropped with it. */
static bool is_tail_callee(const struct filtered_thread *thread, uint32_t depth)
{
	return thread->calls.items[depth].sp == thread->calls.items[depth - 1].sp;
}

static void started(struct sink *sink, uint32_t number, uint32_t stack, uint32_t depth,
		    uint64_t time)
{
	struct call_filter *f = (struct call_filter *)sink;
	struct filtered_thread *thread = f->thread;
	(void)number;
	if (stack)
		return;
	uint64_t sp = copy_until(f, time)->sp;
	vec_extend(&thread->calls, (size_t)depth + 1);
	thread->calls.items[depth] = (struct filtered_call){ sp, f->count };
	if (f->max_depth && depth > f->max_depth && !thread->hidden_depth &&
	    !is_tail_callee(thread, depth))
		thread->hidden_depth = depth;
}

/* Returns whether the call is gone from the output. */
static bool drop(struct call_filter *f, const struct call *call)
{
	struct filtered_thread *thread = f->thread;
	uint64_t mark = thread->calls.items[call->node].mark;
	if (thread->hidden_depth) {
		thread->hidden_depth *= call->node > thread->hidden_depth;
		return true;
	}
	if (call->duration >= f->min_ticks || mark < f->pinned || !call_is_whole(call))
		return false;
	f->count = mark;
	return true;
}

static void end(struct sink *sink, const struct call *call)
{
	struct call_filter *f = (struct call_filter *)sink;
	if (call->stack || call->flags & CALL_CUT)
		return;
	bool unseen = call->flags & CALL_END_UNSEEN,
	     by_note = copy_until(f, call->end)->kind == EVENT_NOTE;
	bool spared = f->thread->hidden_depth &&
		      has_trigger(f, live_function_id(&f->live, call->function));
	if (!is_tail_callee(f->thread, call->node) && drop(f, call) && !spared) {
		if (f->verdict != NEXT_NEEDED && (!unseen || by_note))
			f->verdict = NEXT_DROPPED;
		return;
	}
	if (is_tail_callee(f->thread, call->node) && !spared)
		return;
	/* A reader needs the same evidence to end this call at the same time. */
	if (f->verdict != NEXT_NEEDED)
		f->verdict = spared ? NEXT_NEEDED : unseen ? NEXT_PINNED : NEXT_PLAIN;
	put(f, f->unwound);
	f->unwound.count = 0;
}

/* Whether `exit` ends a short call whose entry is the last of the `count` slots, and which is a
 * plain callee of what came before. No other call depends on such a pair. */
static bool ends_short_leaf(const struct call_filter *f, const struct slot *slots, uint32_t count,
			    const struct slot *exit)
{
	const struct slot *entry = slots + count - 1;
	enum tag_kind before = tag_kind(slot_tag(entry - 1));
	return slot_tag(entry) == tag_make(TAG_ENTRY, tag_function(slot_tag(exit))) &&
	       slot_sp(entry) == slot_sp(exit) &&
	       ((slot_ticks(exit) - slot_ticks(entry)) & SLOT_FIELD_MASK) < f->min_ticks &&
	       (before == TAG_ENTRY || before == TAG_EXIT) &&
	       slot_sp(entry - 1) - slot_sp(entry) - (before == TAG_ENTRY) < NEAR_CALL_BYTES;
}

/* Saves the engine most of its work, by removing short leaf calls, and the events below a call that
 * was already too deep when the run began. */
static struct slot_run prune(struct call_filter *f, const struct filtered_thread *thread,
			     const struct slot_run *run)
{
	uint64_t low = f->own->low,
		 hidden = thread->hidden_depth && !f->live.engine->coroutines && !f->triggers
				  ? thread->calls.items[thread->hidden_depth].sp - low
				  : 0;
	uint32_t count = 0;
	for (uint32_t at = 0; at < run->count; at++) {
		const struct slot *slot = &run->slots[at];
		uint32_t tag = slot_tag(slot);
		if (tag_is_call(tag) && slot_sp(slot) - low < hidden)
			continue;
		if (hidden && tag_kind(tag) != TAG_DATA &&
		    !(tag_ends_calls(tag) && run_note_word(run, at, 0) - low < hidden))
			hidden = 0;
		if (tag_kind(tag) == TAG_EXIT && count >= 2 &&
		    ends_short_leaf(f, f->pruned, count, slot))
			count--;
		else
			f->pruned[count++] = *slot;
	}
	return (struct slot_run){
		run->owner, run->position, run->ticks, f->pruned, count, run->span
	};
}

void call_filter_init(struct call_filter *filter, const struct objects *objects, uint32_t max_depth)
{
	filter->sink = (struct sink){ .begin = begin, .started = started, .end = end };
	filter->live = (struct live_engine){ .objects = objects, .sink = &filter->sink };
	filter->max_depth = max_depth;
}

struct slot_run call_filter_apply(struct call_filter *f, struct filtered_thread *thread,
				  const struct slot_run *whole)
{
	f->own = live_thread_state(&f->live, &thread->thread, whole->owner)->own;
	if (whole->position > thread->thread.position + BLOCK_SLOTS ||
	    f->own->depth < thread->hidden_depth)
		thread->hidden_depth = 0;
	const struct slot_run pruned = prune(f, thread, whole), *run = &pruned;
	if (!live_decode(&f->live, &thread->thread, run))
		return *whole;
	f->run = run;
	f->thread = thread;
	f->next = 0;
	f->base = f->pinned = ++f->count;
	live_feed(&f->live);
	while (f->next < f->live.batch.count)
		copy_next(f);
	/* These are for the first event of the next run. */
	put(f, f->unwound);
	if (run->count && tag_kind(slot_tag(&run->slots[run->count - 1])) == TAG_SITE)
		put(f, (struct slot_range){ run->count - 1, 1 });
	f->unwound.count = 0;

	return (struct slot_run){
		run->owner, run->position, run->ticks, f->slots, (uint32_t)(f->count - f->base),
		run->span
	};
}
