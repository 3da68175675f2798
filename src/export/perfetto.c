/* Writes Perfetto's protobuf trace. Each thread gets a packet sequence, which is Perfetto's unit of
 * shared state. A sequence has the thread's track as its default and a clock that counts from the
 * previous packet, and it interns each name: writes it once and then refers to it by number. That
 * leaves about a dozen bytes for an event. */
#include <errno.h>
#include <xxhash.h>

#include "export/details.h"
#include "export/proto.h"

/* Field numbers, by message. */
enum { TRACE_PACKET = 1 };
enum {
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_CLOCK = 58,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK = 60,
};
enum { SNAPSHOT_CLOCK = 1, READING_CLOCK = 1, READING_TIME = 2, READING_IS_INCREMENTAL = 3 };
enum { DEFAULTS_EVENT = 11, DEFAULTS_CLOCK = 58 };
enum { DESCRIBED_UUID = 1, DESCRIBED_NAME, DESCRIBED_PROCESS, DESCRIBED_THREAD, DESCRIBED_PARENT };
enum { PROCESS_PID = 1, PROCESS_NAME = 6, THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { EVENT_DETAIL = 4, EVENT_TYPE = 9, EVENT_NAME = 10, EVENT_TRACK = 11, EVENT_SOURCE = 34 };
enum { INTERNED_NAME = 2, INTERNED_SOURCE = 4, ENTRY_ID = 1, NAME_TEXT = 2 };
enum { SOURCE_FILE = 2, SOURCE_LINE = 4 };
enum { DETAIL_NUMBER = 3, DETAIL_SIGNED = 4, DETAIL_TEXT = 6, DETAIL_NAME = 10 };

enum event_type { SLICE_BEGIN = 1, SLICE_END, INSTANT };
enum { STATE_CLEARED = 1, BOOT_CLOCK = 6, DELTA_CLOCK = 64 };

/* The size limit of a packet that holds only numbers. Its length fits in one byte. */
enum { SHORT_PACKET_LIMIT = 8 * PROTO_FIELD_LIMIT };
/* To bound memory, once all sequences together have interned this many names, they are all retired
 * and every thread begins a new one. */
enum { INTERNED_LIMIT = 1 << 17 };

struct sequence {
	uint32_t id; /* 0 until it begins */
	uint32_t names;
	uint64_t time;
};

/* A function as interned by the sequence that used it last. */
struct interned_function {
	uint32_t sequence, name;
	bool has_source; /* under the same id as its name */
};

struct perfetto_writer {
	struct timeline timeline;
	VEC(struct sequence) sequences; /* by the thread's track */
	uint32_t last_sequence, last_retired;
	VEC(struct interned_function) functions;
	struct map function_names, mark_names; /* by sequence and name, to the interned id */
	byte_vec packet, outer, inner;         /* messages being built, outermost first */
};

static uint64_t track_uuid(const struct track *track)
{
	return 2 * (uint64_t)track->number + 2;
}

static uint64_t process_uuid(const struct track *track)
{
	return 2 * (uint64_t)track->process + 1;
}

static void write_packet(struct perfetto_writer *writer)
{
	struct output *out = writer->timeline.out;
	byte_vec *packet = &writer->packet;
	uint8_t *to = output_reserve(out, PROTO_FIELD_LIMIT + packet->count);
	to = proto_put_length(to, TRACE_PACKET, packet->count);
	output_commit(out, mempcpy(to, packet->items, packet->count));
	packet->count = 0;
}

static void write_descriptor(struct perfetto_writer *writer, uint64_t uuid)
{
	proto_add_number(&writer->outer, DESCRIBED_UUID, uuid);
	proto_add_message(&writer->packet, PACKET_TRACK, &writer->outer);
	write_packet(writer);
}

static void describe_process(struct perfetto_writer *writer, const struct track *track)
{
	char *name = track_process_name(&writer->timeline, track);
	proto_add_number(&writer->inner, PROCESS_PID, track->pid);
	proto_add_text(&writer->inner, PROCESS_NAME, name);
	proto_add_message(&writer->outer, DESCRIBED_PROCESS, &writer->inner);
	write_descriptor(writer, process_uuid(track));
	free(name);
}

static void describe_track(struct timeline *timeline, const struct track *track)
{
	struct perfetto_writer *writer = (struct perfetto_writer *)timeline;
	char *name = track_name(track);
	if (track->first_of_process)
		describe_process(writer, track);
	if (track->kind == TRACK_THREAD) {
		vec_extend(&writer->sequences, (size_t)track->number + 1);
		proto_add_number(&writer->inner, THREAD_PID, track->pid);
		proto_add_number(&writer->inner, THREAD_TID, track->tid);
		proto_add_text(&writer->inner, THREAD_NAME, name);
		proto_add_message(&writer->outer, DESCRIBED_THREAD, &writer->inner);
	} else {
		proto_add_text(&writer->outer, DESCRIBED_NAME, name);
		proto_add_number(&writer->outer, DESCRIBED_PARENT,
				 track->owner ? track_uuid(track->owner) : process_uuid(track));
	}
	write_descriptor(writer, track_uuid(track));
	free(name);
}

static void add_reading(struct perfetto_writer *writer, uint32_t clock, uint64_t time)
{
	proto_add_number(&writer->inner, READING_CLOCK, clock);
	proto_add_number(&writer->inner, READING_TIME, time);
	proto_add_number(&writer->inner, READING_IS_INCREMENTAL, clock == DELTA_CLOCK);
	proto_add_message(&writer->outer, SNAPSHOT_CLOCK, &writer->inner);
}

static void begin_sequence(struct perfetto_writer *writer, struct sequence *sequence, uint64_t time)
{
	*sequence = (struct sequence){ .id = ++writer->last_sequence, .time = time };
	proto_add_number(&writer->packet, PACKET_SEQUENCE, sequence->id);
	proto_add_number(&writer->packet, PACKET_FLAGS, STATE_CLEARED);
	proto_add_number(&writer->inner, EVENT_TRACK, track_uuid(writer->timeline.thread));
	proto_add_message(&writer->outer, DEFAULTS_EVENT, &writer->inner);
	proto_add_number(&writer->outer, DEFAULTS_CLOCK, DELTA_CLOCK);
	proto_add_message(&writer->packet, PACKET_DEFAULTS, &writer->outer);
	add_reading(writer, BOOT_CLOCK, time);
	add_reading(writer, DELTA_CLOCK, time);
	proto_add_message(&writer->packet, PACKET_CLOCK_SNAPSHOT, &writer->outer);
	write_packet(writer);
}

static ALWAYS_INLINE struct sequence *current_sequence(struct perfetto_writer *writer,
						       uint64_t time)
{
	struct sequence *sequence = &writer->sequences.items[writer->timeline.thread->number];
	if (unlikely(sequence->id <= writer->last_retired))
		begin_sequence(writer, sequence, time);
	return sequence;
}

/* Writes a name, and a source location if there is one, for the events that follow. */
static uint32_t intern(struct perfetto_writer *writer, struct sequence *sequence, const char *name,
		       const struct function *source)
{
	uint32_t id = ++sequence->names;
	proto_add_number(&writer->inner, ENTRY_ID, id);
	proto_add_text(&writer->inner, NAME_TEXT, name);
	proto_add_message(&writer->outer, INTERNED_NAME, &writer->inner);
	if (source) {
		proto_add_number(&writer->inner, ENTRY_ID, id);
		proto_add_text(&writer->inner, SOURCE_FILE, source->file);
		proto_add_number(&writer->inner, SOURCE_LINE, source->line);
		proto_add_message(&writer->outer, INTERNED_SOURCE, &writer->inner);
	}
	proto_add_number(&writer->packet, PACKET_SEQUENCE, sequence->id);
	proto_add_message(&writer->packet, PACKET_INTERNED, &writer->outer);
	write_packet(writer);
	return id;
}

static void remember(struct perfetto_writer *writer, struct map *names, uint64_t key, uint32_t id)
{
	map_put(names, key, id);
	if (writer->function_names.count + writer->mark_names.count < INTERNED_LIMIT)
		return;
	map_free(&writer->function_names);
	map_free(&writer->mark_names);
	writer->last_retired = writer->last_sequence;
}

static void introduce_function(struct perfetto_writer *writer, struct sequence *sequence,
			       uint32_t index)
{
	const struct function *function = &writer->timeline.reader->catalog.functions.items[index];
	struct interned_function *known = &writer->functions.items[index];
	uint64_t key = map_pair(sequence->id, index);
	known->sequence = sequence->id;
	known->name = (uint32_t)map_get(&writer->function_names, key);
	if (known->name)
		return;
	known->name = intern(writer, sequence, function->name, known->has_source ? function : NULL);
	remember(writer, &writer->function_names, key, known->name);
}

static uint32_t introduce_mark(struct perfetto_writer *writer, struct sequence *sequence,
			       const char *name)
{
	uint64_t key = XXH3_64bits_withSeed(name, strlen(name), sequence->id);
	uint32_t id = (uint32_t)map_get(&writer->mark_names, key);
	if (!id) {
		id = intern(writer, sequence, name, NULL);
		remember(writer, &writer->mark_names, key, id);
	}
	return id;
}

/* The fields of an event's packet that come before the event. */
static ALWAYS_INLINE uint8_t *put_stamp(uint8_t *to, struct sequence *sequence, uint64_t time)
{
	/* A suspended coroutine's calls are closed late, at a time that the thread has passed. The
	 * incremental clock cannot go back, so use the absolute one. */
	if (unlikely(time < sequence->time)) {
		to = proto_put_number(to, PACKET_TIMESTAMP, time);
		to = proto_put_number(to, PACKET_CLOCK, BOOT_CLOCK);
	} else {
		to = proto_put_number(to, PACKET_TIMESTAMP, time - sequence->time);
		sequence->time = time;
	}
	return proto_put_number(to, PACKET_SEQUENCE, sequence->id);
}

static ALWAYS_INLINE uint8_t *put_event(uint8_t *to, const struct track *track,
					enum event_type type, uint32_t name)
{
	to = proto_put_number(to, EVENT_TYPE, type);
	if (type != SLICE_END)
		to = proto_put_number(to, EVENT_NAME, name);
	if (track->kind != TRACK_THREAD)
		to = proto_put_number(to, EVENT_TRACK, track_uuid(track));
	return to;
}

static ALWAYS_INLINE void write_short_event(struct perfetto_writer *writer,
					    struct sequence *sequence, const struct track *track,
					    enum event_type type, struct interned_function function)
{
	struct output *out = writer->timeline.out;
	uint8_t *packet = proto_put_short(output_reserve(out, SHORT_PACKET_LIMIT), TRACE_PACKET);
	uint8_t *event = proto_put_short(put_stamp(packet, sequence, track->time), PACKET_EVENT);
	uint8_t *to = put_event(event, track, type, function.name);
	if (function.has_source)
		to = proto_put_number(to, EVENT_SOURCE, function.name);
	proto_end_short(event, to);
	proto_end_short(packet, to);
	output_commit(out, to);
}

static void add_value(struct perfetto_writer *writer, const struct value *value)
{
	bool is_negative = *value->text == '-';
	errno = 0;
	uint64_t number = is_negative ? (uint64_t)strtoll(value->text, NULL, 10)
				      : strtoull(value->text, NULL, 10);
	bool fits = value->kind == VALUE_INTEGER && !errno;
	proto_add_text(&writer->inner, DETAIL_NAME, value->name);
	if (fits)
		proto_add_number(&writer->inner, is_negative ? DETAIL_SIGNED : DETAIL_NUMBER,
				 number);
	else
		proto_add_text(&writer->inner, DETAIL_TEXT, value->text);
	proto_add_message(&writer->outer, EVENT_DETAIL, &writer->inner);
}

static void write_detailed_event(struct perfetto_writer *writer, struct sequence *sequence,
				 const struct track *track, enum event_type type, uint32_t name,
				 struct details details)
{
	uint8_t fields[SHORT_PACKET_LIMIT];
	bytes_append(&writer->packet, fields,
		     (size_t)(put_stamp(fields, sequence, track->time) - fields));
	bytes_append(&writer->outer, fields,
		     (size_t)(put_event(fields, track, type, name) - fields));
	for (const struct detail *detail = details.items; detail < details.items + details.count;
	     detail++) {
		proto_add_bytes(&writer->inner, DETAIL_NAME, detail->name, strlen(detail->name));
		if (detail->text)
			proto_add_bytes(&writer->inner, DETAIL_TEXT, detail->text,
					strlen(detail->text));
		else
			proto_add_number(&writer->inner, DETAIL_NUMBER, detail->number);
		proto_add_message(&writer->outer, EVENT_DETAIL, &writer->inner);
	}
	if (details.values) {
		vec_each (value, &details.values->arguments)
			add_value(writer, value);
		if (details.values->result.name)
			add_value(writer, &details.values->result);
	}
	proto_add_message(&writer->packet, PACKET_EVENT, &writer->outer);
	write_packet(writer);
}

static void add_function(struct timeline *timeline, const struct function *function)
{
	vec_push(&((struct perfetto_writer *)timeline)->functions,
		 (struct interned_function){ .has_source = *function->file });
}

static void open_call(struct timeline *timeline, const struct track *track, uint32_t function)
{
	struct perfetto_writer *writer = (struct perfetto_writer *)timeline;
	struct sequence *sequence = current_sequence(writer, track->time);
	if (unlikely(writer->functions.items[function].sequence != sequence->id))
		introduce_function(writer, sequence, function);
	write_short_event(writer, sequence, track, SLICE_BEGIN, writer->functions.items[function]);
}

static void close_call(struct timeline *timeline, const struct track *track,
		       const struct call *call)
{
	struct perfetto_writer *writer = (struct perfetto_writer *)timeline;
	struct sequence *sequence = current_sequence(writer, track->time);
	if (unlikely(call_has_details(track, call)))
		write_detailed_event(writer, sequence, track, SLICE_END, 0,
				     details_of_call(timeline, track, call));
	else
		write_short_event(writer, sequence, track, SLICE_END,
				  (struct interned_function){ 0 });
}

static void write_mark(struct timeline *timeline, const struct track *track,
		       const struct mark *mark, const char *name, const char *data)
{
	struct perfetto_writer *writer = (struct perfetto_writer *)timeline;
	struct sequence *sequence = current_sequence(writer, track->time);
	if (mark->kind == MARK_SPAN_END)
		write_short_event(writer, sequence, track, SLICE_END,
				  (struct interned_function){ 0 });
	else if (track->kind == TRACK_STATES)
		write_short_event(writer, sequence, track, SLICE_BEGIN,
				  (struct interned_function){
					  .name = introduce_mark(writer, sequence, name) });
	else
		write_detailed_event(writer, sequence, track,
				     mark->kind == MARK_SPAN_BEGIN ? SLICE_BEGIN : INSTANT,
				     introduce_mark(writer, sequence, name),
				     details_of_mark(mark, data));
}

/* Describes the threads again, because they may have been renamed. */
static void finish(struct timeline *timeline)
{
	vec_each (track, &timeline->tracks)
		if ((*track)->kind == TRACK_THREAD)
			describe_track(timeline, *track);
}

static void destroy(struct timeline *timeline)
{
	struct perfetto_writer *writer = (struct perfetto_writer *)timeline;
	vec_free(&writer->sequences);
	vec_free(&writer->functions);
	map_free(&writer->function_names);
	map_free(&writer->mark_names);
	vec_free(&writer->packet);
	vec_free(&writer->outer);
	vec_free(&writer->inner);
}

const struct timeline_format perfetto_format = {
	.size = sizeof(struct perfetto_writer),
	.levels = PERFETTO_LEVELS,
	.shows_states = true,
	.add_track = describe_track,
	.add_function = add_function,
	.open = open_call,
	.close = close_call,
	.mark = write_mark,
	.finish = finish,
	.destroy = destroy,
};
