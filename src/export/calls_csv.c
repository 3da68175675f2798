/* Writes a row of CSV for each call when it ends, for loading into a database. docs/exports.md
 * describes the columns. */
#include "base/escape.h"
#include "base/put.h"
#include "export/timeline.h"

#define HEADER                                                                                     \
	"trace,process,thread,stack,id,parent,depth,function,start_ns,duration_ns,self_ns,"        \
	"uncertain_ns,inherited,cut,argument,span,span_value"
/* Only for traces that have values, so that tables made for other traces still fit. */
#define VALUE_COLUMNS ",arguments,result"

enum { NUMBERS_LIMIT = 12 * (NUMBER_SIZE_LIMIT + 1) };

struct csv_span {
	uint64_t start;
	struct piece columns;
};

struct thread_rows {
	struct piece columns; /* the first three */
	VEC(struct csv_span) spans;
};

struct csv_writer {
	struct timeline timeline;
	piece_vec names;                 /* by function */
	VEC(struct thread_rows) threads; /* by track */
	bool has_header, has_values;
	struct output field;
};

/* Waits for the first trace to be opened. */
static void write_header(struct timeline *timeline)
{
	struct csv_writer *writer = (struct csv_writer *)timeline;
	if (!writer->has_header)
		output_text(timeline->out,
			    writer->has_values ? HEADER VALUE_COLUMNS "\n" : HEADER "\n");
	writer->has_header = true;
}

static void add_track(struct timeline *timeline, const struct track *track)
{
	struct csv_writer *writer = (struct csv_writer *)timeline;
	if (track->kind != TRACK_THREAD)
		return;
	writer->has_values |= !writer->has_header && track->trace->layouts.count;
	if (track->trace->layouts.count && !writer->has_values)
		trace_warn(
			vec_last(&timeline->reader->traces)->trace,
			"its arguments and results are left out, because the first trace has none");
	write_header(timeline);
	char *path = escape_csv_copy(track->trace->path);
	vec_extend(&writer->threads, (size_t)track->number + 1);
	writer->threads.items[track->number].columns = piece_of(
		xasprintf("%s,%u,%u,", path, track_process(track)->pid, track_thread(track)->tid));
	free(path);
}

static void add_function(struct timeline *timeline, const struct function *function)
{
	vec_push(&((struct csv_writer *)timeline)->names,
		 piece_of(escape_csv_copy(function->name)));
}

/* The innermost span that was open all through a call that ends now. */
static const struct piece *span_around(const struct thread_rows *thread, uint64_t start)
{
	static const struct piece none = { ",", 1 };
	for (size_t i = thread->spans.count; i; i--)
		if (thread->spans.items[i - 1].start <= start)
			return &thread->spans.items[i - 1].columns;
	return &none;
}

static ALWAYS_INLINE char *put_column(char *to, uint64_t number)
{
	return put_literal(put_number(to, number), ",");
}

static ALWAYS_INLINE char *put_mostly_zero(char *to, uint64_t number)
{
	return likely(!number) ? put_literal(to, "0,") : put_column(to, number);
}

static void write_field(struct csv_writer *writer)
{
	output_write(&writer->field, "", 1);
	char *field = escape_csv_copy((const char *)writer->field.pending.items);
	output_print(writer->timeline.out, ",%s", field);
	writer->field.pending.count = 0;
	free(field);
}

/* The arguments are a JSON object, since they differ from one function to the next. */
static void write_values(struct csv_writer *writer, const struct call *call)
{
	struct value_list *values = &writer->timeline.values;
	struct json json = { .out = &writer->field, .shows_controls = true, .depth = 1 };
	if (!values_decode(call->values, values)) {
		output_text(writer->timeline.out, ",,");
		return;
	}
	values_print_json_arguments(&json, NULL, values);
	write_field(writer);
	enum value_kind kind = values->result.kind;
	if (kind < VALUE_STRING) {
		output_print(writer->timeline.out, ",%s",
			     kind == VALUE_NULL ? "" : values->result.text);
	} else {
		output_text(&writer->field, values->result.text);
		write_field(writer);
	}
}

static void write_row(struct timeline *timeline, const struct track *track, const struct call *call)
{
	struct csv_writer *writer = (struct csv_writer *)timeline;
	const struct thread_rows *thread = &writer->threads.items[timeline->thread->number];
	const struct open_slice *slice = vec_last(&track->open);
	const struct piece *name = &writer->names.items[slice->function];
	const struct piece *span = span_around(thread, slice->start);
	char *to = output_reserve(timeline->out,
				  NUMBERS_LIMIT + thread->columns.size + name->size + span->size);
	to = put_mostly_zero(put_piece(to, &thread->columns), call->stack);
	to = put_column(to, slice->id);
	to = put_column(to, track->open.count > 1 ? slice[-1].id : 0);
	to = put_column(to, track->open.count);
	to = put_literal(put_piece(to, name), ",");
	to = put_column(to, slice->start);
	to = likely(call->duration >=
		    call_resolution(track->trace->catalog, call->function, call->flags))
		     ? put_column(to, call->duration)
		     : put_literal(to, ",");
	to = put_column(to, call->self);
	to = put_mostly_zero(to, call->uncertain);
	to = put_mostly_zero(to, !!(call->flags & CALL_INHERITED));
	to = put_mostly_zero(to, !!(call->flags & CALL_CUT));
	to = slice->has_argument ? put_column(to, slice->argument) : put_literal(to, ",");
	to = put_piece(to, span);
	if (unlikely(writer->has_values)) {
		output_commit(timeline->out, to);
		write_values(writer, call);
		to = output_reserve(timeline->out, 1);
	}
	output_commit(timeline->out, put_literal(to, "\n"));
}

static void follow_span(struct timeline *timeline, const struct track *track,
			const struct mark *mark, const char *name, const char *data)
{
	struct csv_writer *writer = (struct csv_writer *)timeline;
	struct thread_rows *thread = &writer->threads.items[timeline->thread->number];
	(void)data;
	if (mark->kind == MARK_SPAN_BEGIN) {
		char *columns = escape_csv_copy(name);
		char value[NUMBER_SIZE_LIMIT + 1];
		*put_number(value, mark->value) = '\0';
		columns = reconcat(columns, columns, ",", value, NULL);
		vec_push(&thread->spans, (struct csv_span){ track->time, piece_of(columns) });
	} else if (mark->kind == MARK_SPAN_END && thread->spans.count) {
		free(thread->spans.items[--thread->spans.count].columns.text);
	}
}

static void destroy(struct timeline *timeline)
{
	struct csv_writer *writer = (struct csv_writer *)timeline;
	pieces_free(&writer->names);
	vec_free(&writer->field.pending);
	vec_each (thread, &writer->threads) {
		vec_each (span, &thread->spans)
			free(span->columns.text);
		vec_free(&thread->spans);
		free(thread->columns.text);
	}
	vec_free(&writer->threads);
}

const struct timeline_format calls_csv_format = {
	.size = sizeof(struct csv_writer),
	.levels = UINT32_MAX,
	.add_track = add_track,
	.add_function = add_function,
	.close = write_row,
	.mark = follow_span,
	.finish = write_header,
	.destroy = destroy,
};
