/* Writes speedscope's JSON, which has a "profile" of opening and closing events for each track. A
 * profile must be one array, but tracks take turns in a trace, so the events wait in a spool until
 * the end. Meanwhile the frames, speedscope's word for names, are written as they are met. */
#include <xxhash.h>

#include "base/cursor.h"
#include "base/json.h"
#include "export/speedscope/spool.h"
#include "export/timeline.h"

enum { EVENT_TEXT_LIMIT = 80 };
/* Spans with further names share one frame. */
enum { SPAN_NAME_LIMIT = 1 << 20 };

struct speedscope_profile {
	uint64_t events, start, end;
};

struct speedscope_writer {
	struct timeline timeline;
	struct spool spool; /* by track: the time since the last event, and the frame */
	VEC(struct speedscope_profile) profiles; /* by track */
	VEC(uint32_t) frames;                    /* by function: the index + 1, or 0 */
	struct map span_frames;                  /* likewise, by the hash of the name */
	uint32_t frame_count;
	uint64_t time; /* of the event that was written last */
	struct json json;
};

static void start(struct timeline *timeline)
{
	((struct speedscope_writer *)timeline)->spool.failure = &timeline->out->failure;
	struct json *json = &((struct speedscope_writer *)timeline)->json;
	*json = (struct json){ .out = timeline->out, .shows_controls = true };
	json_object(json, NULL);
	json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(json, "exporter", "fluoro " FLUORO_VERSION);
	json_object(json, "shared");
	json_array(json, "frames");
}

static void add_track(struct timeline *timeline, const struct track *track)
{
	struct speedscope_writer *writer = (struct speedscope_writer *)timeline;
	vec_extend(&writer->spool.lists, (size_t)track->number + 1);
	vec_extend(&writer->profiles, (size_t)track->number + 1);
}

static void add_function(struct timeline *timeline, const struct function *function)
{
	(void)function;
	vec_push(&((struct speedscope_writer *)timeline)->frames, 0);
}

static uint32_t write_frame(struct speedscope_writer *writer, const char *name, const char *file,
			    uint32_t line)
{
	json_line(&writer->json);
	json_object(&writer->json, NULL);
	json_string(&writer->json, "name", name);
	if (*file) {
		json_string(&writer->json, "file", file);
		json_uint(&writer->json, "line", line);
	}
	json_end(&writer->json);
	return ++writer->frame_count;
}

static ALWAYS_INLINE void keep_event(struct speedscope_writer *writer, const struct track *track,
				     uint64_t frame, bool closes)
{
	struct speedscope_profile *profile = &writer->profiles.items[track->number];
	if (unlikely(!profile->events++))
		profile->start = profile->end = track->time;
	spool_add(&writer->spool, track->number, track->time - profile->end,
		  (frame - 1) << 1 | closes);
	profile->end = track->time;
}

static void open_call(struct timeline *timeline, const struct track *track, uint32_t index)
{
	struct speedscope_writer *writer = (struct speedscope_writer *)timeline;
	if (unlikely(!writer->frames.items[index])) {
		const struct function *function = &timeline->reader->catalog.functions.items[index];
		writer->frames.items[index] =
			write_frame(writer, function->name, function->file, function->line);
	}
	keep_event(writer, track, writer->frames.items[index], false);
}

static void close_call(struct timeline *timeline, const struct track *track,
		       const struct call *call)
{
	struct speedscope_writer *writer = (struct speedscope_writer *)timeline;
	(void)call;
	keep_event(writer, track, writer->frames.items[vec_last(&track->open)->function], true);
}

static uint64_t span_frame(struct speedscope_writer *writer, const char *name)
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
	struct speedscope_writer *writer = (struct speedscope_writer *)timeline;
	(void)data;
	if (track->kind == TRACK_SPANS)
		keep_event(writer, track, span_frame(writer, name), mark->kind == MARK_SPAN_END);
}

static void write_events(void *context, const byte_vec *run)
{
	struct speedscope_writer *writer = context;
	for (struct cursor c = cursor_over(run->items, run->count); cursor_more(&c);) {
		writer->time += cursor_varint(&c);
		uint64_t frame = cursor_varint(&c);
		char *to = json_reserve(&writer->json, EVENT_TEXT_LIMIT);
		to = put_literal(to, "\n{\"type\":\"");
		*to++ = frame & 1 ? 'C' : 'O';
		to = put_number(put_literal(to, "\",\"frame\":"), frame >> 1);
		to = put_number(put_literal(to, ",\"at\":"), writer->time);
		output_commit(writer->json.out, put_literal(to, "}"));
	}
}

static char *name_profile(const struct timeline *timeline, const struct track *track)
{
	char *process = track_process_name(timeline, track), *own = track_name(track);
	char *name = track->kind == TRACK_THREAD && track->tid == track_thread(track)->tid
			     ? xasprintf("%s %u - %s", own, track->tid, process)
			     : xasprintf("%s - %s", own, process);
	free(process);
	free(own);
	return name;
}

static void write_profile(struct speedscope_writer *writer, const struct track *track)
{
	const struct speedscope_profile *profile = &writer->profiles.items[track->number];
	struct json *json = &writer->json;
	char *name = name_profile(&writer->timeline, track);
	json_line(json);
	json_object(json, NULL);
	json_string(json, "type", "evented");
	json_string(json, "name", name);
	json_string(json, "unit", "nanoseconds");
	json_uint(json, "startValue", profile->start);
	json_uint(json, "endValue", profile->end);
	json_array(json, "events");
	writer->time = profile->start;
	spool_read(&writer->spool, track->number, write_events, writer);
	json_end(json);
	json_end(json);
	free(name);
}

/* The viewer opens on the profile with the most events. */
static void finish(struct timeline *timeline)
{
	struct speedscope_writer *writer = (struct speedscope_writer *)timeline;
	uint64_t most_events = 0;
	uint32_t count = 0, busiest = 0;
	json_end(&writer->json);
	json_end(&writer->json);
	json_array(&writer->json, "profiles");
	vec_each (track, &timeline->tracks) {
		uint64_t events = writer->profiles.items[(*track)->number].events;
		if (events > most_events) {
			most_events = events;
			busiest = count;
		}
		if (events)
			write_profile(writer, *track);
		count += events > 0;
	}
	json_end(&writer->json);
	json_uint(&writer->json, "activeProfileIndex", busiest);
	json_end(&writer->json);
}

static void destroy(struct timeline *timeline)
{
	struct speedscope_writer *writer = (struct speedscope_writer *)timeline;
	spool_free(&writer->spool);
	vec_free(&writer->profiles);
	vec_free(&writer->frames);
	map_free(&writer->span_frames);
}

const struct timeline_format speedscope_format = {
	.size = sizeof(struct speedscope_writer),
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
