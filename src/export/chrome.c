/* Chrome's trace event JSON, an event to a line. Every track is a thread there. */
#include "base/json.h"
#include "export/details.h"

enum { FIXED_TEXT_LIMIT = 64 };

/* JavaScript rounds larger numbers, so those are written as text. */
#define EXACT_NUMBER_LIMIT (UINT64_C(1) << 53)

struct writer {
	struct timeline timeline;
	piece_vec names;  /* by function */
	piece_vec owners; /* by track: an event's text from its pid up to its time */
	bool has_events;
};

static void start(struct timeline *timeline)
{
	output_print(timeline->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
}

static void add_track(struct timeline *timeline, const struct track *track)
{
	vec_push(&((struct writer *)timeline)->owners,
		 piece_of(xasprintf("\",\"pid\":%u,\"tid\":%u,\"ts\":", track->pid, track->tid)));
}

static void add_function(struct timeline *timeline, const struct function *function)
{
	vec_push(&((struct writer *)timeline)->names, json_quote(function->name, true));
}

/* All of an event but its closing brace. An end is named too, because speedscope ignores it
 * otherwise. */
static ALWAYS_INLINE char *put_event(struct writer *writer, const struct track *track, char phase,
				     const struct piece *name)
{
	const struct piece *owner = &writer->owners.items[track->number];
	char *to =
		output_reserve(writer->timeline.out, FIXED_TEXT_LIMIT + owner->size + name->size);
	*to = ',';
	to = put_literal(to + writer->has_events, "\n{\"ph\":\"");
	writer->has_events = true;
	*to++ = phase;
	to = put_number(put_piece(to, owner), track->time / 1000);
	to = put_digits(put_literal(to, "."), (uint32_t)(track->time % 1000), 3);
	return put_piece(put_literal(to, ",\"name\":"), name);
}

static void write_detail(struct output *out, const struct detail *detail)
{
	struct piece text = detail->text ? json_quote(detail->text, true) : (struct piece){ 0 };
	char *to = output_reserve(out, FIXED_TEXT_LIMIT + text.size);
	to = put_literal(stpcpy(put_literal(to, "\""), detail->name), "\":");
	if (detail->text)
		to = put_piece(to, &text);
	else if (detail->number > EXACT_NUMBER_LIMIT)
		to = put_literal(put_number(put_literal(to, "\""), detail->number), "\"");
	else
		to = put_number(to, detail->number);
	output_commit(out, to);
	free(text.text);
}

static void end_with_details(struct output *out, char *to, struct details details)
{
	output_commit(out, put_literal(to, ",\"args\":{"));
	for (size_t i = 0; i < details.count; i++) {
		output_write(out, ",", i > 0);
		write_detail(out, &details.items[i]);
	}
	output_write(out, "}}", 2);
}

static void open_call(struct timeline *timeline, const struct track *track, uint32_t function)
{
	struct writer *writer = (struct writer *)timeline;
	char *to = put_event(writer, track, 'B', &writer->names.items[function]);
	output_commit(timeline->out, put_literal(to, "}"));
}

static void close_call(struct timeline *timeline, const struct track *track,
		       const struct call *call)
{
	struct writer *writer = (struct writer *)timeline;
	char *to = put_event(writer, track, 'E',
			     &writer->names.items[vec_last(&track->open)->function]);
	if (unlikely(call_has_details(track, call)))
		end_with_details(timeline->out, to, details_of_call(track, call));
	else
		output_commit(timeline->out, put_literal(to, "}"));
}

static void write_mark(struct timeline *timeline, const struct track *track,
		       const struct mark *mark, const char *name, const char *data)
{
	struct writer *writer = (struct writer *)timeline;
	struct piece quoted = json_quote(name, true);
	char *to =
		track->kind == TRACK_SPANS
			? put_event(writer, track, mark->kind == MARK_SPAN_END ? 'E' : 'B', &quoted)
			: put_literal(put_event(writer, track, 'i', &quoted), ",\"s\":\"t\"");
	end_with_details(timeline->out, to, details_of_mark(mark, data));
	free(quoted.text);
}

/* Takes over `name`. */
static void write_name(struct writer *writer, const struct track *track, const char *of, char *name)
{
	struct piece quoted = json_quote(name, true);
	output_print(writer->timeline.out,
		     "%s\n{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"%s_name\","
		     "\"args\":{\"name\":%s}}",
		     writer->has_events ? "," : "", track->pid, track->tid, of, quoted.text);
	writer->has_events = true;
	free(quoted.text);
	free(name);
}

static void finish(struct timeline *timeline)
{
	struct writer *writer = (struct writer *)timeline;
	vec_each (track, &timeline->tracks) {
		if ((*track)->first_of_process)
			write_name(writer, *track, "process", track_process_name(timeline, *track));
		write_name(writer, *track, "thread", track_name(*track));
	}
	output_print(timeline->out, "\n]}\n");
}

static void destroy(struct timeline *timeline)
{
	pieces_free(&((struct writer *)timeline)->names);
	pieces_free(&((struct writer *)timeline)->owners);
}

const struct timeline_format chrome_format = {
	.size = sizeof(struct writer),
	.levels = PERFETTO_LEVELS,
	.start = start,
	.add_track = add_track,
	.add_function = add_function,
	.open = open_call,
	.close = close_call,
	.mark = write_mark,
	.finish = finish,
	.destroy = destroy,
};
