#include "compat/xray/runtime/modes/stream.h"

#include "compat/xray/runtime/registry.h"

enum { HELD_ENTRY_LIMIT = STREAM_BATCH / 2 };

bool streams_had_output;

void stream_begin(struct mode_stream *stream, const struct mode_sink *sink,
		  struct mode_thread thread)
{
	memset(stream, 0, offsetof(struct mode_stream, events));
	stream->sink = sink;
	stream->thread = thread;
	stream->program_functions = registry_object(0)->object.function_count;
}

static void flush_events(struct mode_stream *stream, uint32_t held)
{
	uint32_t count = stream->count - held;
	if (!count)
		return;
	if (!load_relaxed(&streams_had_output))
		store_relaxed(&streams_had_output, true);
	stream->sink->add_events(&stream->thread, stream->events, count);
	for (uint32_t i = 0; i < held; i++)
		stream->events[i] = stream->events[count + i];
	stream->count = held;
}

static bool is_entry(const struct mode_event *event)
{
	return event->type == ENTRY || event->type == LOG_ARGS_ENTRY;
}

/* Trailing entries are held back, because their calls may yet turn out too short to keep. */
static void make_room(struct mode_stream *stream)
{
	uint32_t held = 0;
	while (held < HELD_ENTRY_LIMIT && is_entry(&stream->events[stream->count - 1 - held]))
		held++;
	flush_events(stream, held);
}

static ALWAYS_INLINE void push(struct mode_stream *stream, int32_t id, XRayEntryType type)
{
	if (unlikely(stream->count == STREAM_BATCH))
		make_room(stream);
	struct mode_event *event = &stream->events[stream->count++];
	event->ticks = stream->now;
	event->id = id;
	event->type = type;
}

static ALWAYS_INLINE int32_t id_of(const struct mode_stream *stream, uint32_t tag)
{
	uint32_t function = tag_function(tag);
	return likely(function <= stream->program_functions) ? (int32_t)function
							     : registry_id_of_slot(function);
}

/* The stack grows down, so a stack pointer below the innermost call's cannot match any call. */
static bool pop_frame(struct call_stack *stack, uintptr_t sp)
{
	return stack->count && sp >= stack->calls[stack->count - 1].key &&
	       call_stack_pop(stack, sp);
}

/* These two return whether the call is within the depth limit. */
static bool descend(struct mode_stream *stream, uintptr_t sp)
{
	struct call_stack *stack = &stream->stack;
	uint32_t limit = stream->sink->depth_limit;
	pop_frame(stack, sp);
	call_stack_push(stack, (struct tracked_call){ .key = sp },
			stack->count < MIN(limit, STREAM_FRAMES));
	return stack->count + stack->untracked <= limit;
}

static bool ascend(struct mode_stream *stream, uintptr_t sp)
{
	struct call_stack *stack = &stream->stack;
	if (!pop_frame(stack, sp) && stack->untracked)
		return stack->count + --stack->untracked < stream->sink->depth_limit;
	return true;
}

static ALWAYS_INLINE void add_entry(struct mode_stream *stream, const struct slot *slot,
				    uint32_t tag)
{
	stream->awaits_argument = stream->sink->depth_limit == DEPTH_UNLIMITED ||
				  descend(stream, (uintptr_t)slot_sp(slot));
	if (stream->awaits_argument)
		push(stream, id_of(stream, tag), ENTRY);
}

/* Whether `last` is the entry of a call that is too short to keep, if it ends now. */
static ALWAYS_INLINE bool is_short_call(const struct mode_sink *sink, const struct mode_event *last,
					int32_t id, uint64_t now)
{
	return last->id == id && now - last->ticks < sink->threshold_ticks &&
	       (sink->keeps_arguments ? last->type == ENTRY : is_entry(last));
}

static ALWAYS_INLINE void add_end(struct mode_stream *stream, const struct slot *slot, uint32_t tag)
{
	stream->awaits_argument = false;
	if (stream->sink->depth_limit != DEPTH_UNLIMITED &&
	    !ascend(stream, (uintptr_t)slot_sp(slot)))
		return;
	int32_t id = id_of(stream, tag);
	if (stream->count &&
	    is_short_call(stream->sink, &stream->events[stream->count - 1], id, stream->now))
		stream->count--;
	else
		push(stream, id, tag_kind(tag) == TAG_EXIT ? EXIT : TAIL);
}

static void settle_tail(struct mode_stream *stream)
{
	if (stream->untimed_tail.tag)
		add_end(stream, &stream->untimed_tail, slot_tag(&stream->untimed_tail));
	stream->untimed_tail.tag = 0;
}

static void add_argument(struct mode_stream *stream, uint64_t argument)
{
	if (!stream->awaits_argument || !stream->count)
		return;
	stream->events[stream->count - 1].type = LOG_ARGS_ENTRY;
	stream->events[stream->count - 1].argument = argument;
	stream->awaits_argument = false;
}

/* XRay's readers reject a log that has an empty event. */
static void add_message(struct mode_stream *stream, bool is_typed, uint32_t note_size)
{
	uint32_t words_size = is_typed ? 16 : 8;
	if (!stream->sink->add_message || note_size <= words_size)
		return;
	flush_events(stream, 0);
	stream->sink->add_message(
		&stream->thread,
		&(struct mode_message){ .ticks = stream->now,
					.type = is_typed ? TYPED_EVENT : CUSTOM_EVENT,
					.user_type = load_le16(stream->payload + 8),
					.size = note_size - words_size,
					.bytes = stream->payload + words_size });
}

static void add_note(struct mode_stream *stream, const struct slot *head, const struct slot *end)
{
	enum note_type type = tag_note_type(slot_tag(head));
	uint32_t size = tag_note_size(slot_tag(head));
	if (size > NOTE_SIZE_LIMIT || note_data_slots(size) >= (size_t)(end - head))
		return;
	for (size_t i = 0; i < note_data_slots(size); i++)
		memcpy(stream->payload + i * SLOT_TAG_OFFSET, head[1 + i].body, SLOT_TAG_OFFSET);
	if (type == NOTE_ARGUMENT)
		add_argument(stream, load_le64(stream->payload));
	else if (type == NOTE_CUSTOM || type == NOTE_TYPED)
		add_message(stream, type == NOTE_TYPED, size);
}

static void add_slot(struct mode_stream *stream, const struct slot *slot, const struct slot *end)
{
	uint32_t tag = slot_tag(slot);
	enum tag_kind kind = tag_kind(tag);
	if (!tag || kind == TAG_DATA)
		return;
	if (kind == TAG_TAIL && !slot_ticks(slot)) {
		settle_tail(stream);
		stream->untimed_tail = *slot;
		return;
	}
	stream->now += ticks_elapsed(stream->now, slot_ticks(slot));
	settle_tail(stream);
	if (kind == TAG_ENTRY)
		add_entry(stream, slot, tag);
	else if (kind == TAG_NOTE)
		add_note(stream, slot, end);
	else
		add_end(stream, slot, tag);
}

/* A faster add_slot for a run of the main program's entries and exits, when there is no depth
 * limit. Returns the first slot that it did not handle. */
static const struct slot *add_plain_slots(struct mode_stream *stream, const struct slot *slot,
					  const struct slot *end)
{
	const struct slot *first = slot;
	struct mode_event *out = stream->events + stream->count;
	uint64_t now = stream->now, threshold = stream->sink->threshold_ticks;
	uint32_t last_function = stream->program_functions;
	for (end = slot + MIN(end - slot, STREAM_BATCH - (int)stream->count); slot < end; slot++) {
		uint32_t tag = slot_tag(slot), function = tag_function(tag);
		XRayEntryType type = tag_kind(tag) - TAG_ENTRY;
		if (unlikely(type > EXIT || function > last_function))
			break;
		now += ticks_elapsed(now, slot_ticks(slot));
		if (threshold && type == EXIT && out > stream->events &&
		    is_short_call(stream->sink, out - 1, (int32_t)function, now)) {
			out--;
			continue;
		}
		out->ticks = now;
		out->id = (int32_t)function;
		out++->type = type;
	}
	if (slot > first)
		stream->awaits_argument = tag_kind(slot_tag(slot - 1)) == TAG_ENTRY;
	stream->count = (uint32_t)(out - stream->events);
	stream->now = now;
	return slot;
}

uint32_t stream_feed(struct mode_stream *stream, const struct slot *slots, uint32_t count,
		     uint64_t ticks, bool despite_holes)
{
	const struct slot *slot = slots, *end = slots + count;
	stream->now = MAX(stream->now, ticks);
	for (;; slot++) {
		if (stream->sink->depth_limit == DEPTH_UNLIMITED && !stream->untimed_tail.tag)
			slot = add_plain_slots(stream, slot, end);
		if (slot == end || (!slot_tag(slot) && !despite_holes))
			return (uint32_t)(slot - slots);
		add_slot(stream, slot, end);
	}
}

void stream_end(struct mode_stream *stream)
{
	settle_tail(stream);
	flush_events(stream, 0);
	call_stack_destroy(&stream->stack);
	if (stream->sink->end_thread)
		stream->sink->end_thread(&stream->thread);
}
