/* Writes Chrome's trace event JSON, with one event on each line. The format has only threads, so
 * every track is written as one. Calls are formatted from pieces that were escaped once. */
#include "base/json.h"
#include "export/details.h"

enum { FIXED_TEXT_LIMIT = 64 };

/* JavaScript rounds larger numbers, so those are written as text. */
#define EXACT_NUMBER_LIMIT (UINT64_C(1) << 53)

struct chrome_writer {
	struct timeline timeline;
	piece_vec names;  /* by function */
	piece_vec owners; /* by track: an event's text from its pid up to its time */
	struct json json;
};

static void start(struct timeline *timeline)
{
	struct json *json = &((struct chrome_writer *)timeline)->json;
	*json = (struct json){ .out = timeline->out, .shows_controls = true };
	json_object(json, NULL);
	json_string(json, "displayTimeUnit", "ns");
	json_array(json, "traceEvents");
}

static void add_track(struct timeline *timeline, const struct track *track)
{
	vec_push(&((struct chrome_writer *)timeline)->owners,
		 piece_of(xasprintf("\",\"pid\":%u,\"tid\":%u,\"ts\":", track->pid, track->tid)));
}

static void add_function(struct timeline *timeline, const struct function *function)
{
	vec_push(&((struct chrome_writer *)timeline)->names, json_quote(function->name, true));
}

/* Writes all of an event but its closing brace. An end is named too, because speedscope ignores it
 * otherwise. */
static ALWAYS_INLINE char *put_event(struct chrome_writer *writer, const struct track *track,
				     char phase, const struct piece *name)
{
	const struct piece *owner = &writer->owners.items[track->number];
	char *to = json_reserve(&writer->json, FIXED_TEXT_LIMIT + owner->size + name->size);
	to = put_literal(to, "\n{\"ph\":\"");
	*to++ = phase;
	to = put_number(put_piece(to, owner), track->time / 1000);
	to = put_digits(put_literal(to, "."), (uint32_t)(track->time % 1000), 3);
	return put_piece(put_literal(to, ",\"name\":"), name);
}

static void add_value(struct json *args, struct value value)
{
	if (value.kind == VALUE_INTEGER &&
	    strtoull(value.text + (*value.text == '-'), NULL, 10) > EXACT_NUMBER_LIMIT)
		value.kind = VALUE_WORDS;
	if (value.name)
		value_print_json_member(args, &value);
}

static void end_with_details(struct output *out, char *to, struct details details)
{
	struct json args = { .out = out, .shows_controls = true, .depth = 1 };
	output_commit(out, put_literal(to, ","));
	json_object(&args, "args");
	for (const struct detail *it = details.items; it < details.items + details.count; it++) {
		char digits[NUMBER_SIZE_LIMIT + 1];
		*put_number(digits, it->number) = '\0';
		if (it->text || it->number > EXACT_NUMBER_LIMIT)
			json_string(&args, it->name, it->text ? it->text : digits);
		else
			json_uint(&args, it->name, it->number);
	}
	if (details.values) {
		vec_each (value, &details.values->arguments)
			add_value(&args, *value);
		add_value(&args, details.values->result);
	}
	json_end(&args);
	output_text(out, "}");
}

static void open_call(struct timeline *timeline, const struct track *track, uint32_t function)
{
	struct chrome_writer *writer = (struct chrome_writer *)timeline;
	char *to = put_event(writer, track, 'B', &writer->names.items[function]);
	output_commit(timeline->out, put_literal(to, "}"));
}

static void close_call(struct timeline *timeline, const struct track *track,
		       const struct call *call)
{
	struct chrome_writer *writer = (struct chrome_writer *)timeline;
	char *to = put_event(writer, track, 'E',
			     &writer->names.items[vec_last(&track->open)->function]);
	if (unlikely(call_has_details(track, call)))
		end_with_details(timeline->out, to, details_of_call(timeline, track, call));
	else
		output_commit(timeline->out, put_literal(to, "}"));
}

static void write_mark(struct timeline *timeline, const struct track *track,
		       const struct mark *mark, const char *name, const char *data)
{
	struct chrome_writer *writer = (struct chrome_writer *)timeline;
	struct piece quoted = json_quote(name, true);
	char *to =
		track->kind == TRACK_SPANS
			? put_event(writer, track, mark->kind == MARK_SPAN_END ? 'E' : 'B', &quoted)
			: put_literal(put_event(writer, track, 'i', &quoted), ",\"s\":\"t\"");
	end_with_details(timeline->out, to, details_of_mark(mark, data));
	free(quoted.text);
}

/* Writes the metadata event that names a process or a thread, and frees `name`. */
static void write_name(struct json *json, const struct track *track, const char *event, char *name)
{
	json_line(json);
	json_object(json, NULL);
	json_string(json, "ph", "M");
	json_uint(json, "pid", track->pid);
	json_uint(json, "tid", track->tid);
	json_string(json, "name", event);
	json_object(json, "args");
	json_string(json, "name", name);
	json_end(json);
	json_end(json);
	free(name);
}

static void finish(struct timeline *timeline)
{
	struct json *json = &((struct chrome_writer *)timeline)->json;
	vec_each (track, &timeline->tracks) {
		if ((*track)->first_of_process)
			write_name(json, *track, "process_name",
				   track_process_name(timeline, *track));
		write_name(json, *track, "thread_name", track_name(*track));
	}
	json_line(json);
	json_end(json);
	json_end(json);
}

static void destroy(struct timeline *timeline)
{
	pieces_free(&((struct chrome_writer *)timeline)->names);
	pieces_free(&((struct chrome_writer *)timeline)->owners);
}

const struct timeline_format chrome_format = {
	.size = sizeof(struct chrome_writer),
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
