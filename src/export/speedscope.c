/* speedscope's JSON: a profile of opening and closing events for each track. A profile is one
 * array, and tracks take turns in a trace, so the events wait in a spool until the end. */
#include <inttypes.h>
#include <xxhash.h>

#include "base/cursor.h"
#include "base/json.h"
#include "export/spool.h"
#include "export/timeline.h"

enum { EVENT_TEXT_LIMIT = 80 };
/* Spans with further names share one frame. */
enum { SPAN_NAME_LIMIT = 1 << 20 };

struct profile {
	uint64_t events, start, end;
};

struct writer {
	struct timeline timeline;
	struct spool spool;           /* by track: the time since the last event, and the frame */
	VEC(struct profile) profiles; /* by track */
	VEC(uint32_t) frames;         /* by function: the index + 1, or 0 */
	struct map span_frames;       /* likewise, by the hash of the name */
	uint32_t frame_count;
	uint64_t time; /* of the event that was written last */
	bool has_events;
};

static void start(struct timeline *timeline)
{
	((struct writer *)timeline)->spool.failure = &timeline->out->failure;
	output_print(timeline->out,
		     "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
		     "\"exporter\":\"fluoro " FLUORO_VERSION "\",\"shared\":{\"frames\":[");
}

static void add_track(struct timeline *timeline, const struct track *track)
{
	struct writer *writer = (struct writer *)timeline;
	vec_extend(&writer->spool.lists, (size_t)track->number + 1);
	vec_extend(&writer->profiles, (size_t)track->number + 1);
}

static void add_function(struct timeline *timeline, const struct function *function)
{
	(void)function;
	vec_push(&((struct writer *)timeline)->frames, 0);
}

static uint32_t write_frame(struct writer *writer, const char *name, const char *file,
			    uint32_t line)
{
	struct output *out = writer->timeline.out;
	struct piece quoted = json_quote(name, true), path = json_quote(file, true);
	output_print(out, "%s\n{\"name\":%s", writer->frame_count ? "," : "", quoted.text);
	if (*file)
		output_print(out, ",\"file\":%s,\"line\":%u", path.text, line);
	output_write(out, "}", 1);
	free(quoted.text);
	free(path.text);
	return ++writer->frame_count;
}

static ALWAYS_INLINE void keep_event(struct writer *writer, const struct track *track,
				     uint64_t frame, bool closes)
{
	struct profile *profile = &writer->profiles.items[track->number];
	if (unlikely(!profile->events++))
		profile->start = profile->end = track->time;
	spool_add(&writer->spool, track->number, track->time - profile->end,
		  (frame - 1) << 1 | closes);
	profile->end = track->time;
}

static void open_call(struct timeline *timeline, const struct track *track, uint32_t index)
{
	struct writer *writer = (struct writer *)timeline;
	if (unlikely(!writer->frames.items[index])) {
		const struct function *function =
			&timeline->source->catalog->functions.items[index];
		writer->frames.items[index] =
			write_frame(writer, function->name, function->file, function->line);
	}
	keep_event(writer, track, writer->frames.items[index], false);
}

static void close_call(struct timeline *timeline, const struct track *track,
		       const struct call *call)
{
	struct writer *writer = (struct writer *)timeline;
	(void)call;
	keep_event(writer, track, writer->frames.items[vec_last(&track->open)->function], true);
}

static uint64_t span_frame(struct writer *writer, const char *name)
{
	uint64_t key = XXH3_64bits(name, strlen(name));
	if (writer->span_frames.count >= SPAN_NAME_LIMIT && !map_get(&writer->span_frames, key)) {
		name = "(other spans)";
		key = 0;
	}
	if (!map_get(&writer->span_frames, key))
		map_put(&writer->span_frames, key, write_frame(writer, name, "", 0));
	return map_get(&writer->span_frames, key);
}

/* The format has no place for an instant. */
static void keep_span(struct timeline *timeline, const struct track *track, const struct mark *mark,
		      const char *name, const char *data)
{
	struct writer *writer = (struct writer *)timeline;
	(void)data;
	if (track->kind == TRACK_SPANS)
		keep_event(writer, track, span_frame(writer, name), mark->kind == MARK_SPAN_END);
}

static void write_events(void *context, const byte_vec *run)
{
	struct writer *writer = context;
	struct output *out = writer->timeline.out;
	for (struct cursor c = cursor_over(run->items, run->count); cursor_more(&c);) {
		writer->time += cursor_varint(&c);
		uint64_t frame = cursor_varint(&c);
		char *to = output_reserve(out, EVENT_TEXT_LIMIT);
		*to = ',';
		to = put_literal(to + writer->has_events, "\n{\"type\":\"");
		writer->has_events = true;
		*to++ = frame & 1 ? 'C' : 'O';
		to = put_number(put_literal(to, "\",\"frame\":"), frame >> 1);
		to = put_number(put_literal(to, ",\"at\":"), writer->time);
		output_commit(out, put_literal(to, "}"));
	}
}

static struct piece name_profile(const struct timeline *timeline, const struct track *track)
{
	char *process = track_process_name(timeline, track), *own = track_name(track);
	char *name = track->kind == TRACK_THREAD && track->tid == track_thread(track)->tid
			     ? xasprintf("%s %u - %s", own, track->tid, process)
			     : xasprintf("%s - %s", own, process);
	struct piece quoted = json_quote(name, true);
	free(process);
	free(own);
	free(name);
	return quoted;
}

static void write_profile(struct writer *writer, const struct track *track, bool first)
{
	const struct profile *profile = &writer->profiles.items[track->number];
	struct piece name = name_profile(&writer->timeline, track);
	output_print(writer->timeline.out,
		     "%s\n{\"type\":\"evented\",\"name\":%s,\"unit\":\"nanoseconds\","
		     "\"startValue\":%" PRIu64 ",\"endValue\":%" PRIu64 ",\"events\":[",
		     first ? "" : ",", name.text, profile->start, profile->end);
	writer->time = profile->start;
	writer->has_events = false;
	spool_read(&writer->spool, track->number, write_events, writer);
	output_write(writer->timeline.out, "]}", 2);
	free(name.text);
}

/* The viewer opens on the profile with the most events. */
static void finish(struct timeline *timeline)
{
	struct writer *writer = (struct writer *)timeline;
	uint64_t most_events = 0;
	uint32_t count = 0, busiest = 0;
	output_print(timeline->out, "]},\"profiles\":[");
	vec_each (track, &timeline->tracks) {
		uint64_t events = writer->profiles.items[(*track)->number].events;
		if (events > most_events) {
			most_events = events;
			busiest = count;
		}
		if (events)
			write_profile(writer, *track, !count++);
	}
	output_print(timeline->out, "],\"activeProfileIndex\":%u}\n", busiest);
}

static void destroy(struct timeline *timeline)
{
	struct writer *writer = (struct writer *)timeline;
	spool_free(&writer->spool);
	vec_free(&writer->profiles);
	vec_free(&writer->frames);
	map_free(&writer->span_frames);
}

const struct timeline_format speedscope_format = {
	.size = sizeof(struct writer),
	.levels = UINT32_MAX,
	.start = start,
	.add_track = add_track,
	.add_function = add_function,
	.open = open_call,
	.close = close_call,
	.mark = keep_span,
	.finish = finish,
	.destroy = destroy,
};
